package cli

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// lastOutput is how long an interrupted command waits for its reader to take a write.
const lastOutput = time.Second

var errUnread = errors.New("interrupted, with output that was not read")

// An interruptibleWriter gives up on a reader that has stalled, such as a pager, once
// the command is interrupted. Signals are caught, so nothing else would end the write.
type interruptibleWriter struct {
	to          io.Writer
	interrupted <-chan struct{}
	gaveUp      atomic.Bool
}

func (w *interruptibleWriter) Write(p []byte) (int, error) {
	if w.gaveUp.Load() {
		return 0, errUnread
	}
	var n int
	kept, done := bytes.Clone(p), make(chan error, 1)
	go func() {
		var err error
		n, err = w.to.Write(kept)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-w.interrupted:
	}
	select {
	case err := <-done:
		return n, err
	case <-time.After(lastOutput):
		w.gaveUp.Store(true)
		return 0, errUnread
	}
}
