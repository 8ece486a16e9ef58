// Package printable makes other programs' text safe to show in a terminal.
package printable

import (
	"strings"
	"unicode"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

var colours = lazy.Regexp(`\x1b\[[0-9;]*m`)

// Text drops colours and carriage returns, and replaces every other control
// character but newline and tab.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			return unicode.ReplacementChar
		}
		return r
	}, colours().ReplaceAllString(s, ""))
}

// Line is [Text] on one line, of at most width characters.
func Line(s string, width int) string {
	line := []rune(strings.Join(strings.Fields(Text(s)), " "))
	switch {
	case len(line) <= width:
		return string(line)
	case width < 1:
		return ""
	}
	return string(line[:width-1]) + "…"
}
