package proc

import (
	"context"
	"io"
	"os"
)

// A Capture collects the beginning of what a child writes to one of its streams. It
// drops the rest, so that the child never blocks.
type Capture struct {
	// Pipe is the child's end.
	Pipe *os.File

	ours *os.File
	done chan struct{}
	// These are set before done is closed.
	data     []byte
	complete bool
}

// NewCapture keeps at most limit bytes. [Capture.Close] is due.
func NewCapture(limit int64) (*Capture, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &Capture{Pipe: w, ours: r, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.data, _ = io.ReadAll(io.LimitReader(r, limit)) // An error recurs below.
		_, err := io.Copy(io.Discard, r)
		c.complete = err == nil
	}()
	return c, nil
}

// Wait is for when the child has ended. Something that it started may hold the pipe
// open, so once ctx ends, Wait returns what has come so far.
func (c *Capture) Wait(ctx context.Context) (data []byte, complete bool) {
	_ = c.Pipe.Close()
	defer context.AfterFunc(ctx, c.Close)()
	<-c.done
	return c.data, c.complete
}

// Close lets go of the pipe.
func (c *Capture) Close() { _, _ = c.Pipe.Close(), c.ours.Close() }
