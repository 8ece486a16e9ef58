// Package lines carries JSON messages, one a line, over a pair of byte streams.
// It lies below package shared, and so uses only the standard library.
package lines

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"

	"github.com/mcpherd/mcpherd/internal/lines/backlog"
)

// A Limit returns the size of the largest message to accept. It is asked again for
// each message, and told how large that is known to be so far.
type Limit func(size int) int

// A Message is what was read. Its data is valid until the next read.
type Message struct {
	// Data is only the head and the tail of a message that is TooLarge.
	Data     []byte
	TooLarge *TooLargeError
}

// A TooLargeError is a message over the [Limit].
type TooLargeError struct{ Limit int }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a message is over the limit of %d bytes (max_message_size)", e.Limit)
}

// A Conn is read by one goroutine, while any number write to it.
type Conn struct {
	reader *reader
	writer *writer
	close  func() error
}

// New returns a Conn whose unread output is counted in account. r and w may be
// one stream.
func New(r io.ReadCloser, w io.WriteCloser, limit Limit, account *backlog.Account) *Conn {
	closeReader, closeWriter := sync.OnceValue(r.Close), w.Close
	if reflect.ValueOf(r).Comparable() && io.Closer(r) == io.Closer(w) {
		closeWriter = func() error {
			_ = closeReader() // It returns its error again below.
			return nil
		}
	}
	c := &Conn{reader: newReader(r, limit, closeReader), writer: newWriter(w, account)}
	c.close = sync.OnceValue(func() error {
		c.writer.finish()
		return errors.Join(closeWriter(), closeReader())
	})
	return c
}

// Read returns the next message. It skips blank lines and byte order marks, and
// understands Content-Length framing too.
func (c *Conn) Read() (Message, error) { return c.reader.read() }

// Write sends a message, or queues it behind a reader that is slow, however long
// the queue is. It returns the position in the stream at which the message is whole:
// a reader that got less cannot have acted on it.
func (c *Conn) Write(msg []byte) (whole int64, err error) {
	c.writer.account.Hold(len(msg) + 1)
	return c.writer.write(msg)
}

// ErrBehind refuses a message for which the reader's backlog has no room.
var ErrBehind = errors.New("the reader is too far behind")

// Offer is [Conn.Write] within the bounds of the account.
func (c *Conn) Offer(msg []byte) (whole int64, err error) {
	if !c.writer.account.Reserve(len(msg) + 1) {
		return 0, ErrBehind
	}
	return c.writer.write(msg)
}

// Written returns the position up to which the reader may have got the stream.
// It is final after a failed write, and after Close.
func (c *Conn) Written() int64 { return c.writer.position() }

// Close gives what is queued a moment to leave, and closes both streams.
func (c *Conn) Close() error { return c.close() }
