// Package logs keeps text that must never hold up its writer: a capped file for
// a server's stderr, and a bounded queue before a reader that may stall.
package logs

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const (
	// MaxSize is the size at which a log becomes <name>.1, replacing the last.
	MaxSize     = 1 << 20
	olderSuffix = ".1"

	tailSize  = 4 << 10
	tailLines = 10
	tailWidth = 300
)

// A File is the log of one start: on disk up to a cap, and its last lines in
// memory for errors to quote. Several, of any host, may share a path. A disk that
// fails costs the log, never the server.
type File struct {
	path   string
	mirror io.Writer

	mu   sync.Mutex
	tail []byte
	// secrets are longest first.
	secrets []string
}

// Open returns a log that appends to path and copies to mirror, which may be
// nil and must not block.
func Open(path string, mirror io.Writer) *File {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	return &File{path: path, mirror: mirror}
}

// Name returns the file's path.
func (l *File) Name() string { return l.path }

// Hide masks these values from now on, wherever one write has a whole one.
func (l *File) Hide(secrets []string) {
	const shortest = 4 // Shorter ones, such as "1", would only garble the log.
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return len(secret) < shortest })
	slices.SortFunc(l.secrets, func(a, b string) int { return len(b) - len(a) })
}

func (l *File) masked(text []byte) []byte {
	for _, secret := range l.secrets {
		text = bytes.ReplaceAll(text, []byte(secret), []byte("…"))
	}
	return text
}

func (l *File) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.masked(text)
	l.tail = append(l.tail, p[max(0, len(p)-tailSize):]...)
	l.tail = l.tail[max(0, len(l.tail)-tailSize):]
	l.append(p)
	if l.mirror != nil {
		_, _ = l.mirror.Write(p)
	}
	return len(text), nil
}

// Note adds a dated line of the host's own to the file.
func (l *File) Note(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.append(fmt.Appendf(nil, "mcpherd: %s %s\n", time.Now().Format(time.RFC3339), l.masked([]byte(text))))
}

// append opens the file each time, so that a quiet server costs no descriptor
// and another host's rotation is followed.
func (l *File) append(p []byte) {
	p = p[max(0, len(p)-MaxSize):]
	if info, err := os.Stat(l.path); err == nil && info.Size()+int64(len(p)) > MaxSize {
		_ = os.Rename(l.path, l.path+olderSuffix)
	}
	if f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = f.Write(p)
		_ = f.Close()
	}
}

// Quote adds the log's last lines to err, if there are any.
func (l *File) Quote(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.secrets) > 0 && err != nil {
		err = maskedError{err, string(l.masked([]byte(err.Error())))}
	}
	var lines []string
	for line := range bytes.Lines(l.tail) {
		if text := printable.Line(string(line), tailWidth); text != "" {
			lines = append(lines, text)
		}
	}
	if len(lines) == 0 {
		return err
	}
	return fmt.Errorf("%w; its last output:\n  %s", err, strings.Join(lines[max(0, len(lines)-tailLines):], "\n  "))
}

// A maskedError says less than the error that it wraps.
type maskedError struct {
	cause error
	text  string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }
