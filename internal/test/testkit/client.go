package testkit

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Client speaks MCP one line at a time, and changes no byte. JSON is given
// to it as text, where "" stands for none. A line from the other side that is
// not JSON fails the test.
type Client struct {
	t testing.TB

	writing sync.Mutex
	w       io.Writer

	mu       sync.Mutex // guards the rest
	lastID   int64
	meta     rawjson.Value // for every request, in the modern era
	handlers map[string]Handler
	inbox    []jsonrpc.Message // received, and not yet taken
	junk     [][]byte
	ended    bool
	changed  chan struct{} // closed and replaced when inbox or ended changes
}

// A Handler answers a server's request, on a goroutine of its own.
type Handler func(params rawjson.Value) (result rawjson.Value, err error)

// NewClient returns a Client that reads r until that ends.
func NewClient(t testing.TB, r io.Reader, w io.Writer) *Client {
	c := &Client{t: t, w: w, handlers: map[string]Handler{}, changed: make(chan struct{})}
	c.Answer("ping", "{}")
	go c.read(bufio.NewReaderSize(r, 64<<10))
	t.Cleanup(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, line := range c.junk {
			t.Errorf("received a line that is not JSON: %.200q", line)
		}
	})
	return c
}

func (c *Client) read(r *bufio.Reader) {
	for {
		line, err := r.ReadBytes('\n')
		c.mu.Lock()
		c.ended = err != nil
		if !c.ended {
			c.accept(line)
		}
		close(c.changed)
		c.changed = make(chan struct{})
		c.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// accept needs c.mu.
func (c *Client) accept(line []byte) {
	raw, err := rawjson.Validate(line)
	if err != nil {
		c.junk = append(c.junk, line)
		return
	}
	m := jsonrpc.Split(raw)
	handler := c.handlers[m.Method]
	if handler == nil || !m.IsRequest() {
		c.inbox = append(c.inbox, m)
		return
	}
	go func() {
		result, err := handler(m.Params)
		answer := jsonrpc.Response(m.ID, result)
		if err != nil {
			answer = jsonrpc.ErrorResponse(m.ID, err)
		}
		_ = c.write(string(answer.Raw)) // the test may have stopped the other side
	}()
}

// Handle answers the server's requests for a method from now on. Requests
// without a handler are left for [Client.Await].
func (c *Client) Handle(method string, handler Handler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers[method] = handler
}

// Answer is [Client.Handle] with a fixed result.
func (c *Client) Answer(method, result string) {
	c.Handle(method, func(rawjson.Value) (rawjson.Value, error) { return rawjson.Value(result), nil })
}

// Send writes a line as it is.
func (c *Client) Send(line string) {
	c.t.Helper()
	if err := c.write(line); err != nil {
		c.t.Fatalf("sending %.200s: %v", line, err)
	}
}

func (c *Client) write(line string) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := io.WriteString(c.w, line+"\n")
	return err
}

// Await takes the first message that matches, whether it has arrived or is yet to.
func (c *Client) Await(what string, match func(jsonrpc.Message) bool) jsonrpc.Message {
	c.t.Helper()
	timeUp := time.After(Patience)
	for {
		c.mu.Lock()
		if i := slices.IndexFunc(c.inbox, match); i >= 0 {
			m := c.inbox[i]
			c.inbox = slices.Delete(c.inbox, i, i+1)
			c.mu.Unlock()
			return m
		}
		changed, ended := c.changed, c.ended
		c.mu.Unlock()
		if ended {
			c.t.Fatalf("the stream ended before %s; unclaimed: %.300s", what, c.unclaimedText())
		}
		select {
		case <-changed:
		case <-timeUp:
			c.t.Fatalf("waited %v in vain for %s; unclaimed: %.300s", Patience, what, c.unclaimedText())
		}
	}
}

// AwaitResponse takes the response whose id is exactly those bytes.
func (c *Client) AwaitResponse(id rawjson.Value) jsonrpc.Message {
	c.t.Helper()
	return c.Await("the answer to "+string(id), func(m jsonrpc.Message) bool {
		return m.IsResponse() && bytes.Equal(m.ID, id)
	})
}

// AwaitMethod takes a notification or an unhandled request.
func (c *Client) AwaitMethod(method string) jsonrpc.Message {
	c.t.Helper()
	return c.Await(method, func(m jsonrpc.Message) bool { return m.Method == method })
}

// AwaitEOF waits until the other side's stream has ended.
func (c *Client) AwaitEOF() {
	c.t.Helper()
	Eventually(c.t, "the end of the stream", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.ended
	})
}

// Unclaimed returns the messages that nothing has taken, in order of arrival.
func (c *Client) Unclaimed() []jsonrpc.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.inbox)
}

func (c *Client) unclaimedText() (texts []rawjson.Value) {
	for _, m := range c.Unclaimed() {
		texts = append(texts, m.Raw)
	}
	return texts
}
