// Package nowait makes small reads and writes cheaper for a process that is idle
// between them.
//
// Go treats each system call as one that may block: the first after a rest wakes
// the runtime's monitor thread, which then naps and looks again until all is quiet.
// That costs more than relaying a message does. Linux can promise that a call will
// not block, and such a call needs no monitor. Elsewhere, and in every case but
// the common one, the stream's own methods do the work.
package nowait

import (
	"io"
	"net"
	"os"
)

// A File is a pipe or socket in non-blocking mode.
type File struct {
	*os.File
	quick io.ReadWriter
}

// NewFile wraps f, which may still be used directly.
func NewFile(f *os.File) *File { return &File{File: f, quick: speedUp(f)} }

func (f *File) Read(p []byte) (int, error)  { return f.quick.Read(p) }
func (f *File) Write(p []byte) (int, error) { return f.quick.Write(p) }

type conn struct {
	net.Conn
	quick io.ReadWriter
}

// Conn wraps c, which may still be used directly.
func Conn(c net.Conn) net.Conn { return &conn{Conn: c, quick: speedUp(c)} }

func (c *conn) Read(p []byte) (int, error)  { return c.quick.Read(p) }
func (c *conn) Write(p []byte) (int, error) { return c.quick.Write(p) }

// CloseWrite lets net/http refuse a request without resetting the connection
// over its unread body, which could lose the refusal.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

type listener struct{ net.Listener }

// Listener wraps each connection that l accepts.
func Listener(l net.Listener) net.Listener { return listener{l} }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return Conn(c), nil
}
