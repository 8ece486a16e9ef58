package pluginrpc

import (
	"strings"
	"sync"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// quotedLines is how much of a plugin's own output an error quotes.
const quotedLines = 5

var (
	// crashLine begins the report of a Go program's crash, and stackLine each stack in it.
	crashLine = lazy.Regexp(`^(panic|fatal error): `)
	stackLine = lazy.Regexp(`^goroutine \d+ .*:$`)
	// frameEnd is how that report ends.
	frameEnd = lazy.Regexp(`^\t.*:\d+( \+0x.*)?$`)
)

// lastWords keeps the lines of a plugin's output that best explain its end. Those are
// the last, except in a Go crash, which gives its cause first and ends in library code.
type lastWords struct {
	mu          sync.Mutex
	last, crash []string
	endsInFrame bool
}

// add takes a line whose secrets are masked, and returns it fit to print.
func (w *lastWords) add(line string) string {
	said := printable.Line(line, 300)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = append(w.last[max(0, len(w.last)+1-quotedLines):], said)
	w.endsInFrame = frameEnd().MatchString(line)
	switch {
	case crashLine().MatchString(line):
		w.crash = []string{said}
	case w.crash != nil && len(w.crash) < quotedLines && line != "" && !stackLine().MatchString(line):
		w.crash = append(w.crash, said)
	}
	return said
}

// quote returns them, to be appended to an error.
func (w *lastWords) quote() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	lines := w.last
	if w.crash != nil && w.endsInFrame {
		lines = w.crash
	}
	if len(lines) == 0 {
		return ""
	}
	return "; it printed:\n  " + strings.Join(lines, "\n  ")
}
