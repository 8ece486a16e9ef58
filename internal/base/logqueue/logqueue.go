// Package logqueue puts a bounded queue before a log that may stall.
package logqueue

import (
	"fmt"
	"sync"
	"time"
)

// backlogLimit is how much is held while the log is behind. The newest part is
// kept, since the end of a log explains a failure.
const backlogLimit = 256 << 10

// A Writer never blocks, and is safe for concurrent use.
type Writer struct {
	deliver func([]byte)

	mu      sync.Mutex
	backlog []byte
	dropped int
	drained chan struct{} // non-nil while a goroutine drains the backlog
}

// New returns a Writer that hands its text to deliver, one call at a time.
func New(deliver func([]byte)) *Writer { return &Writer{deliver: deliver} }

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.backlog = append(w.backlog, p...)
	if excess := len(w.backlog) - backlogLimit; excess > 0 {
		w.backlog, w.dropped = w.backlog[excess:], w.dropped+excess
	}
	if w.drained == nil {
		w.drained = make(chan struct{})
		go func() {
			for text := w.take(); text != nil; text = w.take() {
				w.deliver(text)
			}
		}()
	}
	return len(p), nil
}

func (w *Writer) take() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.backlog
	if w.dropped > 0 {
		text = append(fmt.Appendf(nil, "\nmcpherd: %d bytes of log were dropped\n", w.dropped), text...)
	}
	w.backlog, w.dropped = nil, 0
	if text == nil {
		close(w.drained)
		w.drained = nil
	}
	return text
}

// Flush waits, at most for limit, until what was written has been delivered.
func (w *Writer) Flush(limit time.Duration) {
	w.mu.Lock()
	drained := w.drained
	w.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(limit):
		}
	}
}
