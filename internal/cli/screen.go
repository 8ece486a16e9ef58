package cli

import (
	"os"

	"golang.org/x/term"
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
	if !s.colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}
