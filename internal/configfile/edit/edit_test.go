package edit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/configfile/edit"
)

func file(source string) edit.File { return edit.File{File: textfile.File{}.WithSource(source)} }

func block(label, settings string) string {
	return "server \"" + label + "\" {\n  transport \"stdio-direct\" {\n    command = \"x\"\n" + settings + "  }\n}\n"
}

func wantValid(t *testing.T, f edit.File) {
	t.Helper()
	if _, diags := configfile.Parse([]byte(f.Text()), "config.hcl", configfile.Options{}); diags.HasErrors() {
		t.Errorf("%v in\n%s", diags, f.Text())
	}
}

func TestRemoveUndoesAppendInAnyOrder(t *testing.T) {
	mine := "# Mine.\n" + block("mine", "")
	for _, original := range []string{
		"", "\n", "# A comment", mine, mine + "\n\n", strings.TrimSuffix(mine, "\n"), "\ufeff" + strings.ReplaceAll(mine, "\n", "\r\n"),
	} {
		both := file(original).Append(block("a", "")).Append(block("b", ""))
		wantValid(t, both)
		for _, order := range [][2]string{{"a", "b"}, {"b", "a"}} {
			wantValid(t, both.Remove(order[0]))
			if got := both.Remove(order[0]).Remove(order[1]).Source(); got != original {
				t.Errorf("removing %s: got %q, want %q", order, got, original)
			}
		}
	}
}

func TestRemoveKeepsCommentsAroundTheBlock(t *testing.T) {
	got := file("# Above.\n" + strings.TrimSuffix(block("a", ""), "\n") + " # Beside.\n" + block("b", "")).Remove("a")
	if want := "# Above.\n# Beside.\n" + block("b", ""); got.Text() != want {
		t.Errorf("got\n%s", got.Text())
	}
}

func TestReferences(t *testing.T) {
	s, _ := file(block("a", `args = [env("A"), "-${env("A", env("A"))}", env("B", secret("b"))] # env("C")`+"\npass_env = [\"P\"]\n")).Server("a")
	if !slices.Equal(s.Calls("env"), []string{"A", "B"}) || !slices.Equal(s.Calls("secret"), []string{"b"}) || !slices.Equal(s.PassEnv(), []string{"P"}) {
		t.Errorf("got %q, %q and %q", s.Calls("env"), s.Calls("secret"), s.PassEnv())
	}
	got := s.ReplaceCalls("env", "A", `secret("a")`)
	wantValid(t, got)
	if !strings.Contains(got.Text(), `[secret("a"), "-${env("A", secret("a"))}", env("B", secret("b"))] # env("C")`) {
		t.Errorf("got\n%s", got.Text())
	}
}

func TestAddEnv(t *testing.T) {
	for _, settings := range []string{"", "env = {}\n", "env = { A = 1 }\n", "env = {\n  A = 1 # One.\n}\n"} {
		s, _ := file(block("a", settings)).Server("a")
		got, err := s.AddEnv("T", "T", `secret("t")`)
		wantValid(t, got)
		if s, _ = got.Server("a"); err != nil || len(s.Calls("secret")) != 1 {
			t.Errorf("got %v and\n%s", err, got.Text())
		}
		if _, err := s.AddEnv("T", "T", "1"); err == nil {
			t.Error("a variable was set twice")
		}
	}
}

func TestAddPassEnv(t *testing.T) {
	for _, settings := range []string{"", "pass_env = []\n", "pass_env = [\n  \"A\", # One.\n]\n"} {
		s, _ := file(block("a", settings)).Server("a")
		got, err := s.AddPassEnv(`"T"`)
		wantValid(t, got)
		if s, _ = got.Server("a"); err != nil || !slices.Contains(s.PassEnv(), "T") {
			t.Errorf("got %v and\n%s", err, got.Text())
		}
	}
}

func TestCopyAs(t *testing.T) {
	s, _ := file("server a {\n  name = \"n\" # Kept.\n}\n").Server("a")
	if got, want := s.CopyAs(`"copy"`), "server \"copy\" {\n  name = \"copy\" # Kept.\n}\n"; got != want {
		t.Errorf("got %q", got)
	}
}
