package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// The colours of a terminal.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// A screen says what stdout can show.
type screen struct{ terminal, colour bool }

func stdoutScreen() screen {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	return screen{terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s screen) paint(colour, text string) string {
	if !s.colour || colour == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// shorten writes the home folder as ~ for a person.
func (s screen) shorten(dir string) string {
	if home, err := os.UserHomeDir(); err == nil && s.terminal && strings.HasPrefix(dir+string(os.PathSeparator), home+string(os.PathSeparator)) {
		return "~" + dir[len(home):]
	}
	return cmp.Or(dir, "-")
}

func printJSON[T any](a *app, value T) error { return writeJSON(a.stdout, value, "  ") }

// writeJSON passes on no character that a terminal would act on. With no indent, it writes one line.
func writeJSON[T any](w io.Writer, value T, indent string) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	if err == nil {
		_, err = w.Write(printable.JSON(encoded.Bytes()))
	}
	return err
}

// count puts a number before a noun, in the plural unless it is 1.
func count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case noun[len(noun)-1] == 's':
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
