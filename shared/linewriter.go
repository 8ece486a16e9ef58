package shared

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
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
	// wideMessage is the size from which a message is worth a wider pipe.
	wideMessage = 1 << 20
)

// A lineWriter writes whole lines from many goroutines. A sender writes for
// itself while the reader keeps up, which saves a copy and a thread switch;
// otherwise lines are queued, so that a stalled reader holds nobody up. Lines
// that are to be gathered are queued too, and leave in one write.
type lineWriter struct {
	w     io.WriteCloser
	limit int
	// setDeadline is nil if w has no deadlines, and then every line is queued.
	setDeadline func(time.Time) error

	mu       sync.Mutex
	deadline time.Time // the draining goroutine's, while there is one
	widened  bool
	scratch  []byte
	queue    [][]byte
	spare    []byte        // for the queue's next piece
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

func (l *lineWriter) write(msg []byte, gather bool) error {
	msg = oneLine(msg)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.err != nil:
		return &Failure{Kind: Unreachable, Message: l.err.Error(), NotRun: true}
	case l.queued > l.limit:
		return &Failure{Message: fmt.Sprintf("%d bytes sent earlier are still unread", l.queued), NotRun: true}
	}

	if len(msg) >= wideMessage && !l.widened {
		l.widened = true
		widen(l.w)
	}
	var written int
	var err error
	switch {
	case len(msg) >= smallBuffer:
		if written, err = l.put(msg); err == nil {
			_, err = l.put([]byte{'\n'})
		}
	case gather:
		l.enqueue(msg)
		l.enqueue([]byte{'\n'})
	default:
		l.scratch = append(append(l.scratch[:0], msg...), '\n')
		written, err = l.put(l.scratch)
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
	var n int
	if l.drained == nil && l.setDeadline != nil {
		l.renewDeadline()
		var err error
		if n, err = l.w.Write(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	l.enqueue(p[n:])
	return len(p), nil
}

func (l *lineWriter) enqueue(p []byte) {
	if last := len(l.queue) - 1; last >= 0 && len(l.queue[last])+len(p) <= cap(l.queue[last]) {
		l.queue[last] = append(l.queue[last], p...)
	} else {
		l.queue, l.spare = append(l.queue, append(slices.Grow(l.spare, smallBuffer), p...)), nil
	}
	l.queued += len(p)
	if l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
}

// renewDeadline moves the deadline rarely, since doing so wakes the poller.
func (l *lineWriter) renewDeadline() {
	if time.Until(l.deadline) < writePatience/2 {
		l.deadline = time.Now().Add(writePatience)
		_ = l.setDeadline(l.deadline) // A dead stream fails the write too.
	}
}

func (l *lineWriter) drain() {
	runtime.Gosched() // Whoever is ready to run may have a line to add.
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		p := l.queue[0]
		l.queue[0], l.queue = nil, l.queue[1:]
		l.mu.Unlock()
		n, err := l.w.Write(p)
		if errors.Is(err, os.ErrDeadlineExceeded) && l.setDeadline != nil {
			// That deadline was a sender's. We have all the time there is.
			l.deadline = time.Time{}
			_ = l.setDeadline(l.deadline)
			_, err = l.w.Write(p[n:])
		}
		l.mu.Lock()
		l.queued -= len(p)
		if cap(p) <= smallBuffer {
			l.spare = p[:0]
		}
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
