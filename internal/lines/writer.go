package lines

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/lines/backlog"
)

const (
	// writePatience is how long a sender waits for the reader before it leaves
	// the rest to the queue.
	writePatience = 100 * time.Millisecond
	// flushPatience is how long closing waits for the queue.
	flushPatience = 500 * time.Millisecond
	// wideMessage is the size from which a message is worth a wider pipe.
	wideMessage = 1 << 20
)

var errClosed = errors.New("the connection is closed")

// A writer writes whole lines from many goroutines. A sender writes for itself
// while the reader keeps up; otherwise lines are queued, so that a stalled reader
// holds nobody up.
type writer struct {
	w       io.WriteCloser
	account *backlog.Account
	// setDeadline is nil if w has no deadlines, and then every line is queued.
	setDeadline func(time.Time) error

	mu      sync.Mutex
	widened bool
	scratch []byte
	// taken is the position after the last line that we were given. written counts
	// what has left, and a piece that is leaving.
	taken, written int64
	queue          [][]byte
	drained        chan struct{} // non-nil while a goroutine drains the queue
	err            error
}

func newWriter(w io.WriteCloser, account *backlog.Account) *writer {
	l := &writer{w: w, account: account}
	if runtime.GOOS == "windows" {
		return l // A write to a pipe that times out there may not say how much of it left.
	}
	if d, ok := w.(interface{ SetWriteDeadline(time.Time) error }); ok && d.SetWriteDeadline(time.Time{}) == nil {
		l.setDeadline = d.SetWriteDeadline
	}
	return l
}

// write takes a message that the account holds already.
func (l *writer) write(msg []byte) (whole int64, err error) {
	msg = oneLine(msg)
	l.mu.Lock()
	defer l.mu.Unlock()
	// A streaming parser acts on a whole value without waiting for its newline.
	whole = l.taken + int64(len(bytes.TrimRight(msg, " \t")))
	l.taken += int64(len(msg) + 1)

	if len(msg) < smallBuffer {
		l.scratch = append(append(l.scratch[:0], msg...), '\n')
		l.put(l.scratch)
		return whole, l.err
	}
	if len(msg) >= wideMessage && !l.widened {
		l.widened = true
		widen(l.w)
	}
	l.put(msg)
	l.put([]byte{'\n'})
	return whole, l.err
}

func (l *writer) put(p []byte) {
	if l.err == nil && l.drained == nil && l.setDeadline != nil {
		_ = l.setDeadline(time.Now().Add(writePatience)) // A dead stream fails the write too.
		n, err := l.w.Write(p)
		l.written += int64(n)
		l.account.Release(n)
		if p = p[n:]; !errors.Is(err, os.ErrDeadlineExceeded) {
			l.err = err
		}
	}
	if l.err != nil {
		l.account.Release(len(p))
	} else if len(p) > 0 {
		l.enqueue(p)
	}
}

func (l *writer) enqueue(p []byte) {
	for len(p) > 0 {
		if len(l.queue) == 0 || len(l.queue[len(l.queue)-1]) == backlog.Piece {
			l.queue = append(l.queue, nil)
		}
		last := &l.queue[len(l.queue)-1]
		n := min(len(p), backlog.Piece-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
	if l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
}

func (l *writer) drain() {
	if l.setDeadline != nil {
		_ = l.setDeadline(time.Time{})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		piece := l.queue[0]
		l.queue[0], l.queue = nil, l.queue[1:]
		l.written += int64(len(piece))
		l.mu.Unlock()
		n, err := l.w.Write(piece)
		l.mu.Lock()
		l.written -= int64(len(piece) - n)
		l.account.Release(len(piece))
		if err != nil {
			l.fail(err)
		}
	}
	close(l.drained)
	l.drained = nil
}

// fail gives up what is queued. The caller holds l.mu.
func (l *writer) fail(err error) {
	for _, piece := range l.queue {
		l.account.Release(len(piece))
	}
	l.queue, l.err = nil, err
}

func (l *writer) position() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written
}

// finish takes no more lines, and waits a little for those that it has.
func (l *writer) finish() {
	l.mu.Lock()
	l.err = errClosed
	drained := l.drained
	l.mu.Unlock()
	if drained == nil {
		return
	}
	select {
	case <-drained:
	case <-time.After(flushPatience):
		l.mu.Lock()
		defer l.mu.Unlock()
		l.fail(errClosed)
	}
}

// oneLine turns raw line breaks into spaces. In JSON they can only be white
// space, and left in they would make two messages of one.
func oneLine(msg []byte) []byte {
	if bytes.IndexByte(msg, '\n') < 0 && bytes.IndexByte(msg, '\r') < 0 {
		return msg
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(msg, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
}
