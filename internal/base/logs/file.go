// Package logs keeps text that must never hold up its writer: a capped file for
// a server's stderr, and a bounded queue before a reader that may stall.
package logs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const (
	// MaxSize is the size at which a log becomes <name>.1, replacing the last.
	MaxSize     = 1 << 20
	olderSuffix = ".1"

	// tailSize has room for a cause above a long stack.
	tailSize = 64 << 10
)

// A File is the log of one start: on disk up to a cap, and its last lines in
// memory for errors to quote. Several, of any host, may share a path. A disk that
// fails costs the log, never the server.
type File struct {
	path   string
	mirror io.Writer

	mu     sync.Mutex
	tail   []byte
	output mask.Stream
	hidden []string
	// mark goes before our text wherever that follows another's; it is empty in a
	// log that has only one kind of writer.
	mark string
	// file and end are where our last text ended.
	file fs.FileInfo
	end  int64
}

// Open returns a log that appends to path and copies to mirror, which may be
// nil and must not block.
func Open(path string, mirror io.Writer) *File {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	return &File{path: path, mirror: mirror}
}

// OpenFor is [Open] for one instance of a server, or with "" for all, whose text a
// [Sieve] can then pick out.
func OpenFor(instance, path string, mirror io.Writer) *File {
	l := Open(path, mirror)
	l.mark = writerMark + instance + "\n"
	return l
}

// Name returns the file's path.
func (l *File) Name() string { return l.path }

// Hide masks these values too from now on, in the file, the mirror and errors.
func (l *File) Hide(secrets []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hidden, l.output.Secrets = append(l.hidden, secrets...), l.output.Secrets.With(secrets...)
}

// Hidden returns what was given to [File.Hide], for another writer of the file.
func (l *File) Hidden() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hidden
}

// Write takes a text that is whole.
func (l *File) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pass([]byte(l.output.Secrets.Text(string(p))))
	return len(p), nil
}

// A Stream is a file's one writer whose text may be cut anywhere, as stderr is.
type Stream struct{ *File }

func (s Stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pass(s.output.Next(p))
	return len(p), nil
}

// Flush writes the end of the [Stream], if that was held back in case it began a secret.
func (l *File) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pass(l.output.End())
}

func (l *File) pass(text []byte) {
	if len(text) == 0 {
		return
	}
	l.tail = append(l.tail, text[max(0, len(text)-tailSize):]...)
	l.tail = l.tail[max(0, len(l.tail)-tailSize):]
	l.append(text)
	if l.mirror != nil {
		_, _ = l.mirror.Write(text)
	}
}

// Note adds a dated line of the host's own to the file.
func (l *File) Note(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.append(fmt.Appendf(nil, "mcpherd: %s %s\n", time.Now().Format(time.RFC3339), l.output.Secrets.Text(text)))
}

// NoteFailure notes an error on one line. Of the output that it quotes, which the
// file has already, only the cause is repeated.
func (l *File) NoteFailure(what string, err error) {
	text := err.Error()
	if q, ok := errors.AsType[*quoted](err); ok && q.cause != "" {
		text = q.summary + ": " + q.cause
	}
	l.Note(what + ": " + printable.Line(text, 4*excerptWidth))
}

// append opens the file each time, so that a quiet server costs no descriptor
// and another host's rotation is followed.
func (l *File) append(p []byte) {
	p = p[max(0, len(p)+len(l.mark)-MaxSize):]
	info, err := os.Stat(l.path)
	continues := err == nil && os.SameFile(info, l.file) && info.Size() == l.end
	if err == nil && info.Size()+int64(len(l.mark)+len(p)) > MaxSize {
		_ = os.Rename(l.path, l.path+olderSuffix)
		continues = false
	}
	if !continues {
		p = append([]byte(l.mark), p...)
	}
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	if _, err := f.Write(p); err == nil && continues {
		l.end += int64(len(p))
	} else {
		l.end, _ = f.Seek(0, io.SeekCurrent)
		l.file, _ = f.Stat()
	}
}

// Quote masks err, and adds the lines of the log that best explain it, if there are any.
func (l *File) Quote(err error) error {
	l.mu.Lock()
	output, summary := string(l.tail)+l.output.Held(), l.output.Secrets.Text(err.Error())
	l.mu.Unlock()
	q := &quoted{err: err, summary: summary}
	q.lines, q.cause = excerpt(output)
	return q
}

// A quoted error says more than the one that it wraps, but none of its secrets.
type quoted struct {
	err            error
	summary, cause string
	lines          []string
}

func (q *quoted) Unwrap() error { return q.err }

func (q *quoted) Error() string {
	if len(q.lines) == 0 {
		return q.summary
	}
	return q.summary + "; its last output:\n  " + strings.Join(q.lines, "\n  ")
}
