package shared

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const (
	minQueueLimit = 16 << 20
	// writePatience is how long a sender waits for the reader before it leaves
	// the rest to the queue.
	writePatience = 100 * time.Millisecond
	// flushPatience is how long close waits for the queue.
	flushPatience = 500 * time.Millisecond
)

// A lineWriter writes whole lines from many goroutines. A sender writes for
// itself while the reader keeps up, which saves a copy and a thread switch;
// otherwise lines are queued, so that a stalled reader holds nobody up.
type lineWriter struct {
	w     io.WriteCloser
	limit int
	// setDeadline is nil if w has no deadlines, and then every line is queued.
	setDeadline func(time.Time) error

	mu       sync.Mutex
	deadline time.Time
	scratch  []byte
	queue    [][]byte
	queued   int           // bytes in queue or being written from it
	drained  chan struct{} // non-nil while a goroutine drains the queue
	err      error
}

func newLineWriter(w io.WriteCloser, limit int) *lineWriter {
	l := &lineWriter{w: w, limit: limit}
	if d, ok := w.(interface{ SetWriteDeadline(time.Time) error }); ok && d.SetWriteDeadline(time.Time{}) == nil {
		l.setDeadline = d.SetWriteDeadline
	}
	return l
}

func (l *lineWriter) write(msg []byte) error {
	msg = oneLine(msg)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.err != nil:
		return &Failure{Kind: Unreachable, Message: l.err.Error(), NotRun: true}
	case l.queued > l.limit:
		return &Failure{Message: fmt.Sprintf("%d bytes sent earlier are still unread", l.queued), NotRun: true}
	}

	var written int
	var err error
	if len(msg) < smallBuffer {
		l.scratch = append(append(l.scratch[:0], msg...), '\n')
		written, err = l.put(l.scratch)
	} else if written, err = l.put(msg); err == nil {
		_, err = l.put([]byte{'\n'})
	}
	if err != nil {
		l.err = err
		// A streaming parser acts on a whole value without waiting for its newline.
		return &Failure{Kind: Unreachable, Message: err.Error(), NotRun: written < len(bytes.TrimRight(msg, " \t"))}
	}
	return nil
}

// put writes or queues p, and returns how much of it is on its way.
func (l *lineWriter) put(p []byte) (int, error) {
	size := len(p)
	if l.drained == nil && l.setDeadline != nil {
		// Moving a deadline wakes the poller, so a busy stream moves it rarely.
		if now := time.Now(); l.deadline.Sub(now) < writePatience/2 {
			l.deadline = now.Add(writePatience)
			_ = l.setDeadline(l.deadline) // A dead stream fails the write too.
		}
		n, err := l.w.Write(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		p, l.deadline = p[n:], time.Time{}
		_ = l.setDeadline(l.deadline)
	}
	l.queue = append(l.queue, bytes.Clone(p))
	l.queued += len(p)
	if l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
	return size, nil
}

func (l *lineWriter) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		p := l.queue[0]
		l.queue[0], l.queue = nil, l.queue[1:]
		l.mu.Unlock()
		_, err := l.w.Write(p)
		l.mu.Lock()
		l.queued -= len(p)
		if err != nil {
			l.err = err
			break
		}
	}
	close(l.drained)
	l.queue, l.drained = nil, nil
}

func (l *lineWriter) close() error {
	l.mu.Lock()
	l.err = ErrClosed
	drained := l.drained
	l.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(flushPatience):
		}
	}
	return l.w.Close()
}

// oneLine turns raw line breaks into spaces. In JSON they can only be white
// space, and left in they would make two messages of one.
func oneLine(msg []byte) []byte {
	if bytes.IndexByte(msg, '\n') < 0 && bytes.IndexByte(msg, '\r') < 0 {
		return msg
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(msg, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
}
