package shared

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/lines"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
)

const (
	minQueueLimit = 16 << 20
	// stallPatience is how long a sender waits for a reader that takes nothing.
	stallPatience = 100 * time.Millisecond
)

// NewStreamConn adapts a pair of byte streams that carry one JSON message a
// line. Closing the Conn closes both, or closes once a stream that is given as both.
//
// Receive skips blank lines and byte order marks, understands Content-Length
// framing too, and reports a message longer than maxMessageSize as a [TooLarge]
// failure without holding it in memory. Send keeps to a slow reader's pace, but
// never waits long for one that has stalled: it queues up to twice
// maxMessageSize, and then fails.
//
// maxMessageSize is in bytes, and must be positive: zero is not "no limit".
func NewStreamConn(r io.ReadCloser, w io.WriteCloser, maxMessageSize int) Conn {
	c := &streamConn{}
	c.SetMaxMessageSize(maxMessageSize)
	c.unread = backlog.NewBudget(func() int { return max(2*int(c.limit.Load()), minQueueLimit) }, stallPatience).Open()
	c.lines = lines.New(r, w, func(int) int { return int(c.limit.Load()) }, c.unread)
	return c
}

type streamConn struct {
	lines  *lines.Conn
	unread *backlog.Account
	limit  atomic.Int64
}

// SetMaxMessageSize lets a host apply a reload to a server that runs.
func (c *streamConn) SetMaxMessageSize(limit int) bool {
	c.limit.Store(int64(limit))
	return true
}

func (c *streamConn) Send(msg Outgoing) error {
	switch whole, err := c.lines.Offer(msg.Data); {
	case errors.Is(err, lines.ErrBehind):
		return &Failure{Message: fmt.Sprintf("%d bytes sent earlier are still unread", c.unread.Held()), NotRun: true}
	case err != nil:
		return &Failure{Kind: Unreachable, Message: err.Error(), NotRun: c.lines.Written() < whole}
	}
	return nil
}

func (c *streamConn) Receive() (Incoming, error) {
	msg, err := c.lines.Read()
	if _, tooLarge := errors.AsType[*lines.TooLargeError](err); tooLarge {
		return Incoming{}, &Failure{Kind: TooLarge, Message: err.Error()}
	}
	if msg.TooLarge != nil {
		return Incoming{Data: msg.Data, Failure: &Failure{Kind: TooLarge, Message: msg.TooLarge.Error()}}, nil
	}
	return Incoming{Data: msg.Data}, err
}

func (c *streamConn) Close() error { return c.lines.Close() }
