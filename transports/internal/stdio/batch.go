package stdio

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

const (
	// maxBatchLine is the longest command line that cmd.exe takes, in UTF-16 units.
	maxBatchLine = 8191
	// literalPercent stands for a percent sign, for which a command line has no
	// escape. It follows the sign with an empty slice of a variable that always
	// exists, so that no name can come next.
	literalPercent = "%%cd:~,%"
)

var (
	// plainWord matches what neither cmd.exe nor a program takes for syntax.
	plainWord = lazy.Regexp(`\A[\w@+./:\\-]+\z`)
	// backslashesBeforeQuote matches those that a program would take for escapes.
	backslashesBeforeQuote = lazy.Regexp(`(\\+)("|\z)`)
)

// batchCommandLine returns the command line on which cmd.exe runs a batch file
// with these arguments.
//
// Whatever is syntax to cmd.exe stays inside quotes, and a quote is doubled so
// that it ends none. Unlike escaping with carets, that holds however often the
// script passes its arguments on.
func batchCommandLine(script string, args []string) (string, error) {
	words := []string{`"` + script + `"`}
	for i, arg := range args {
		// The argument is not quoted in the error, as it may be a secret.
		if strings.ContainsAny(arg, "\r\n\x00\x1a") {
			return "", fmt.Errorf("argument %d holds a line break, NUL or Ctrl-Z, which cannot be passed to the batch file %s", i+1, script)
		}
		if !plainWord().MatchString(arg) {
			arg = backslashesBeforeQuote().ReplaceAllString(arg, "$1$1$2")
			arg = `"` + strings.ReplaceAll(arg, `"`, `""`) + `"`
		}
		words = append(words, arg)
	}
	command := strings.ReplaceAll(strings.Join(words, " "), "%", literalPercent)
	// No AutoRun commands, no expansion of !NAME!, and only the outer quotes are dropped.
	line := `cmd.exe /d /e:on /v:off /s /c "` + command + `"`
	if length := len(utf16.Encode([]rune(line))); length > maxBatchLine {
		return "", fmt.Errorf("the command line for the batch file %s has %d characters, and cmd.exe takes %d", script, length, maxBatchLine)
	}
	return line, nil
}
