package control

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// farewellPrefix is no JSON, so no message from a server can pass for a farewell.
const farewellPrefix = "mcpherd-farewell "

// goodbye is what a host that was told to stop says to a client that knows no [Farewell].
const goodbye = `{"jsonrpc":"2.0","method":"mcpherd/stopped"}`

// A Farewell is the last line of a session whose host ends in good order.
type Farewell struct {
	// Read is how many bytes of the session the host has read. No server can have
	// seen what came after them.
	Read int64 `json:"read"`
	// Stopped asks the client not to start another host until it has something to send.
	Stopped bool `json:"stopped,omitempty"`
	// Successor is the newer binary that the next host should be started from.
	Successor string `json:"successor,omitempty"`
}

// ParseFarewell reports false for a line that is not one. An older host's may have
// read anything.
func ParseFarewell(line []byte) (f Farewell, ok bool) {
	if string(line) == goodbye {
		return Farewell{Read: 1<<63 - 1, Stopped: true}, true
	}
	text, ok := bytes.CutPrefix(line, []byte(farewellPrefix))
	return f, ok && json.Unmarshal(text, &f) == nil
}

// A sessionConn is the host's end of a session. It says farewell as it closes.
type sessionConn struct {
	net.Conn
	// lastWords returns the line to end with, if any.
	lastWords func(read int64) string
	// midLine says that a line has been written only in part.
	midLine atomic.Bool

	// reading is held for each read, so that the count is final once closed is set.
	reading sync.Mutex
	read    int64
	closed  bool
}

func (c *sessionConn) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.closed {
		return 0, net.ErrClosed
	}
	n, err := c.Conn.Read(p)
	c.read += int64(n)
	return n, err
}

func (c *sessionConn) Write(p []byte) (int, error) {
	c.midLine.Store(true)
	n, err := c.Conn.Write(p)
	c.midLine.Store(err != nil || !bytes.HasSuffix(p, []byte("\n")))
	return n, err
}

func (c *sessionConn) Close() error {
	_ = c.SetReadDeadline(time.Now())
	c.reading.Lock()
	c.closed = true
	read := c.read
	c.reading.Unlock()
	if words := c.lastWords(read); words != "" && !c.midLine.Load() {
		_ = c.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(c.Conn, words+"\n") // Without it, the client assumes the worst.
	}
	return c.Conn.Close()
}

// lastWords is for the session that req opened.
func (s *Server) lastWords(req Request, read int64) string {
	stopped := s.stopped.Err() != nil
	switch {
	case req.Farewell:
		text, _ := json.Marshal(Farewell{Read: read, Stopped: stopped, Successor: s.successor().Path})
		return farewellPrefix + string(text)
	case stopped:
		return goodbye
	}
	return ""
}
