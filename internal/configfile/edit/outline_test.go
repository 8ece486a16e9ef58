package edit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/configfile/edit"
)

func withVariable(t *testing.T, f edit.File, label, name string) edit.File {
	t.Helper()
	server, _ := f.Server(label)
	changed, err := server.AddEnv(name, name, `"é"`)
	if err != nil {
		t.Fatal(err)
	}
	return changed
}

func TestARowOfChangesWritesWhatFreshParsesWould(t *testing.T) {
	text := "# Mine.\n" + block("a", "") + "  " + block("b", "") + "budget {}\n" + block("c", "")
	for _, source := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		f := file(source)
		for i, label := range strings.Fields("b a c b c a") {
			name := fmt.Sprint("V", i)
			want := withVariable(t, file(f.Source()), label, name)
			if f = withVariable(t, f, label, name); f.Source() != want.Source() {
				t.Fatalf("got\n%s\nwant\n%s", f.Text(), want.Text())
			}
		}
		only := f.Only("b")
		if wantValid(t, only); len(only.Servers()) != 1 || !strings.Contains(only.Text(), "V3") || !strings.Contains(only.Text(), "budget") {
			t.Errorf("got\n%s", only.Text())
		}
	}
}

func TestAChangeDoesNotParseTheOtherServers(t *testing.T) {
	allocations := func(servers int) float64 {
		var text strings.Builder
		for i := range servers {
			text.WriteString(block(fmt.Sprint(i), ""))
		}
		f := file(text.String()).Outlined()
		return testing.AllocsPerRun(3, func() { withVariable(t, withVariable(t, f, "0", "A"), "1", "A") })
	}
	if few, many := allocations(2), allocations(200); many > 2*few {
		t.Errorf("%.0f allocations among many servers, and %.0f among few", many, few)
	}
}
