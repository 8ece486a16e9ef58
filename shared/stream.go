package shared

import (
	"errors"
	"io"
	"sync"
)

// NewStreamConn adapts a pair of byte streams that carry one JSON message a
// line. Closing the Conn closes both.
//
// Receive skips blank lines and byte order marks, understands Content-Length
// framing too, and reports a message longer than maxMessageSize as a [TooLarge]
// failure without holding it in memory. Send keeps to a slow reader's pace, but
// never waits long for one that has stalled: it queues up to twice
// maxMessageSize, and then fails.
//
// maxMessageSize is in bytes, and must be positive: zero is not "no limit".
func NewStreamConn(r io.ReadCloser, w io.WriteCloser, maxMessageSize int) Conn {
	c := &streamConn{
		reader: newLineReader(r, maxMessageSize),
		writer: newLineWriter(w, max(2*maxMessageSize, minQueueLimit)),
	}
	c.close = sync.OnceValue(func() error { return errors.Join(c.writer.close(), r.Close()) })
	return c
}

type streamConn struct {
	reader *lineReader
	writer *lineWriter
	close  func() error
}

func (c *streamConn) Send(msg Outgoing) error    { return c.writer.write(msg.Data, msg.Deferred) }
func (c *streamConn) Receive() (Incoming, error) { return c.reader.read() }
func (c *streamConn) Close() error               { return c.close() }
