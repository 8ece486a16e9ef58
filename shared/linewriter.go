package shared

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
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
// otherwise lines are queued, so that a stalled reader holds nobody up. Deferred
// lines are queued too, and leave in one write.
type lineWriter struct {
	w     io.WriteCloser
	limit int
	// setDeadline is nil if w has no deadlines, and then every line is queued.
	setDeadline func(time.Time) error

	mu       sync.Mutex
	deadline time.Time // the draining goroutine's, while there is one
	widened  bool
	scratch  []byte
	queue    lineQueue
	drained  chan struct{} // non-nil while a goroutine drains the queue
	// stallsAt is when the reader counts as stalled, unless it takes more first.
	stallsAt time.Time
	advanced chan struct{} // closed when it does; nil if nobody waits for that
	err      error
}

func newLineWriter(w io.WriteCloser, limit int) *lineWriter {
	l := &lineWriter{w: w, limit: limit}
	if d, ok := w.(interface{ SetWriteDeadline(time.Time) error }); ok && d.SetWriteDeadline(time.Time{}) == nil {
		l.setDeadline = d.SetWriteDeadline
	}
	return l
}

func (l *lineWriter) write(msg []byte, deferred func(error)) error {
	msg = oneLine(msg)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queue.outruns() {
		l.keepPace()
	}
	switch {
	case l.err != nil:
		return unwritten(l.err, true)
	case l.queue.size() > l.limit:
		return &Failure{Message: fmt.Sprintf("%d bytes sent earlier are still unread", l.queue.size()), NotRun: true}
	}

	// A streaming parser acts on a whole value without waiting for its newline.
	value := len(bytes.TrimRight(msg, " \t"))
	if written, err := l.putLine(msg, deferred != nil); err != nil {
		l.err = err
		return unwritten(err, written < value)
	}
	if deferred != nil && l.drained != nil {
		l.queue.watch(len(msg)-value+1, deferred)
	}
	return nil
}

func unwritten(cause error, notRun bool) error {
	return &Failure{Kind: Unreachable, Message: cause.Error(), NotRun: notRun}
}

// keepPace waits for the reader to take more, unless it has stalled.
func (l *lineWriter) keepPace() {
	patience := time.Until(l.stallsAt)
	if patience <= 0 {
		return
	}
	if l.advanced == nil {
		l.advanced = make(chan struct{})
	}
	advanced := l.advanced
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-advanced:
	case <-time.After(patience):
	}
}

// putLine returns how much of the line is on its way.
func (l *lineWriter) putLine(msg []byte, deferred bool) (int, error) {
	if len(msg) < smallBuffer {
		l.scratch = append(append(l.scratch[:0], msg...), '\n')
		if deferred {
			l.enqueue(l.scratch)
			return len(l.scratch), nil
		}
		return l.put(l.scratch)
	}
	if len(msg) >= wideMessage && !l.widened {
		l.widened = true
		widen(l.w)
	}
	written, err := l.put(msg)
	if err == nil {
		_, err = l.put([]byte{'\n'})
	}
	return written, err
}

func (l *lineWriter) put(p []byte) (int, error) {
	if l.drained != nil || l.setDeadline == nil {
		l.enqueue(p)
		return len(p), nil
	}
	l.renewDeadline()
	n, err := l.w.Write(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	l.enqueue(p[n:])
	l.stallsAt = time.Time{}
	return len(p), nil
}

func (l *lineWriter) enqueue(p []byte) {
	l.queue.push(p)
	if l.drained == nil {
		l.drained, l.stallsAt = make(chan struct{}), time.Now().Add(writePatience)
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
	var err error
	for err == nil && l.queue.size() > 0 {
		piece := l.queue.pop()
		l.mu.Unlock()
		var n int
		n, err = l.writeQueued(piece)
		l.mu.Lock()
		l.queue.written(piece[:n])
		if l.queue.size() > 0 {
			l.stallsAt = time.Now().Add(writePatience)
		}
		if l.advanced != nil {
			close(l.advanced)
			l.advanced = nil
		}
	}
	var lost []watcher
	if err != nil {
		lost, l.queue, l.err = l.queue.watchers, lineQueue{}, err
	}
	close(l.drained)
	l.drained = nil
	l.mu.Unlock()
	for _, w := range lost {
		w.lost(unwritten(err, true))
	}
}

func (l *lineWriter) writeQueued(p []byte) (int, error) {
	n, err := l.w.Write(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) || l.setDeadline == nil {
		return n, err
	}
	// That deadline was a sender's. We have all the time there is.
	l.deadline = time.Time{}
	_ = l.setDeadline(l.deadline)
	rest, err := l.w.Write(p[n:])
	return n + rest, err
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
