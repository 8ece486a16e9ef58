package printable_test

import (
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"é\tb\r\n":             "é\tb\n",
		"\x1b[1;31mred\x1b[0m": "red",
		"\x1b]0;title\a":       "\uFFFD]0;title\uFFFD",
		"\u009b\u202e\x9b":     "\uFFFD\uFFFD\uFFFD",
	} {
		if got := printable.Text(text); got != want {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestLine(t *testing.T) {
	for width, want := range map[int]string{5: "éé éé", 4: "éé …", 1: "…", 0: ""} {
		if got := printable.Line(" éé\n\téé ", width); got != want {
			t.Errorf("width %d: %q", width, got)
		}
	}
}
