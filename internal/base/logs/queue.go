package logs

import (
	"fmt"
	"sync"
	"time"
)

// backlogLimit is how much is held while the log is behind. The newest part is
// kept, since the end of a log explains a failure.
const backlogLimit = 256 << 10

// A Queue stands before a log that may stall. Its Write never blocks, and is safe
// for concurrent use.
type Queue struct {
	deliver func([]byte)

	mu      sync.Mutex
	backlog []byte
	dropped int
	drained chan struct{} // non-nil while a goroutine drains the backlog
}

// NewQueue returns a Queue that hands its text to deliver, one call at a time.
func NewQueue(deliver func([]byte)) *Queue { return &Queue{deliver: deliver} }

func (q *Queue) Write(p []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.backlog = append(q.backlog, p...)
	if excess := len(q.backlog) - backlogLimit; excess > 0 {
		q.backlog, q.dropped = q.backlog[excess:], q.dropped+excess
	}
	if q.drained == nil {
		q.drained = make(chan struct{})
		go func() {
			for text := q.take(); text != nil; text = q.take() {
				q.deliver(text)
			}
		}()
	}
	return len(p), nil
}

func (q *Queue) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	text := q.backlog
	if q.dropped > 0 {
		text = append(fmt.Appendf(nil, "\nmcpherd: %d bytes of log were dropped\n", q.dropped), text...)
	}
	q.backlog, q.dropped = nil, 0
	if text == nil {
		close(q.drained)
		q.drained = nil
	}
	return text
}

// Flush waits, at most for limit, until what was written has been delivered.
func (q *Queue) Flush(limit time.Duration) {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(limit):
		}
	}
}
