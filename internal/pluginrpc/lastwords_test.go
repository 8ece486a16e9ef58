package pluginrpc

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestACrashIsQuotedByItsCauseAndOtherOutputByItsEnd(t *testing.T) {
	crash := "dialing\npanic: no such key\n\n" + string(debug.Stack())
	for output, want := range map[string]string{
		crash:                     "; it printed:\n  panic: no such key\n  runtime/debug.Stack()",
		crash + "1\n2\n3\n4\n5\n": "; it printed:\n  1\n  2\n  3\n  4\n  5",
	} {
		var words lastWords
		for line := range strings.Lines(output) {
			words.add(strings.TrimSuffix(line, "\n"))
		}
		if got := words.quote(); !strings.HasPrefix(got, want) || strings.Count(got, "\n") != quotedLines {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}
