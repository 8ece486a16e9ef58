package record

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// writePause gathers the entries of a busy host into few writes. One that comes
	// alone is written at once.
	writePause = 50 * time.Millisecond
	// maxBacklog is what is held for a disk that is behind. Further entries are lost.
	maxBacklog = 4 << 20
	// closePatience keeps a stalled disk from holding up a host's exit.
	closePatience = 2 * time.Second
)

// A writer queues lines for a journal. It never waits for the disk, and has neither
// a goroutine nor a buffer while there is nothing to write.
type writer struct {
	append func(lines []byte) error
	logger hclog.Logger
	// hurry is closed once there is to be no pause.
	hurry chan struct{}

	mu      sync.Mutex
	backlog []byte
	lost    int
	// drained is non-nil while a goroutine drains the backlog.
	drained chan struct{}
	// warned says that the user has heard of a failure, and none has succeeded since.
	warned bool
}

func newWriter(j journal, logger hclog.Logger) *writer {
	return &writer{append: j.append, logger: logger, hurry: make(chan struct{})}
}

// add has encode append one entry, without a newline.
func (w *writer) add(encode func(line []byte) []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.backlog) >= maxBacklog {
		w.lost++
		return
	}
	if len(w.backlog) == 0 {
		w.backlog = append(w.backlog, '\n')
	}
	w.backlog = append(encode(w.backlog), '\n')
	if w.drained == nil {
		w.drained = make(chan struct{})
		go w.drain()
	}
}

func (w *writer) drain() {
	for lines := w.take(nil); lines != nil; lines = w.take(lines[:0]) {
		w.report(w.append(lines))
		select {
		case <-time.After(writePause):
		case <-w.hurry:
		}
	}
}

// take swaps the backlog for a spare buffer, or returns nil and ends the draining.
func (w *writer) take(spare []byte) (lines []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.backlog) == 0 {
		close(w.drained)
		w.backlog, w.drained = nil, nil
		return nil
	}
	lines, w.backlog = w.backlog, spare
	return lines
}

func (w *writer) report(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && !w.warned {
		w.logger.Warn("the record cannot be written, and will have a gap", "error", err)
	}
	if w.lost > 0 {
		w.logger.Warn("the disk was too slow for the record", "lost", w.lost)
	}
	w.warned, w.lost = err != nil, 0
}

// close waits until the backlog is written. It is called once.
func (w *writer) close() {
	close(w.hurry)
	w.mu.Lock()
	drained := w.drained
	w.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(closePatience):
		}
	}
}
