package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Each server gets a quick call and a slow one every callPause. The slow
	// ones overlap, so that one is always in flight.
	callPause = 100 * time.Millisecond
	slowCall  = `"ms":160`
)

// A call is a request for a tool. Its number is its id and its argument "n".
type call struct {
	server, tool string
	// arguments are the members beside "n".
	arguments string
	// want must be in a successful result. Any {n} stands for the number.
	want string
}

// A client calls one host, and checks every answer.
type client struct {
	tally *tally
	// numbers is shared by the lane's hosts.
	numbers *atomic.Int64
	// prefixed says that tools are named after their servers.
	prefixed bool
	fail     func(error)

	in, out *os.File
	// reading is held to stall the reader.
	reading sync.Mutex
	// quiet suspends the steady calls.
	quiet atomic.Bool
	// bytesRead tells a slow host from a stuck one, in a report.
	bytesRead atomic.Int64

	mu      sync.Mutex
	pending map[int]call
	served  map[int]bool
}

func (c *client) register(call call) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := int(c.numbers.Add(1))
	c.pending[n] = call
	return n
}

// write ignores failure: a host that is gone is noticed by its exit, and one
// that does not read by its missing answers.
func (c *client) write(format string, args ...any) {
	_ = c.in.SetWriteDeadline(time.Now().Add(patience))
	fmt.Fprintf(c.in, `{"jsonrpc":"2.0",`+format+"}\n", args...)
}

func (c *client) send(call call) int {
	n, name := c.register(call), call.tool
	if c.prefixed {
		name = call.server + "__" + name
	}
	arguments := strings.TrimSuffix(fmt.Sprintf(`"n":%d,%s`, n, numbered(call.arguments, n)), ",")
	c.tally.sent.Add(1)
	c.write(`"id":%d,"method":"tools/call","params":{"name":%q,"arguments":{%s},"_meta":{"progressToken":%[1]d}}`, n, name, arguments)
	return n
}

func numbered(text string, n int) string { return strings.ReplaceAll(text, "{n}", fmt.Sprint(n)) }

// callSteadily makes the handshake, and then calls the servers until ctx ends.
func (c *client) callSteadily(ctx context.Context, servers []serverPlan) {
	for greeted := false; !greeted; {
		n := c.register(call{want: "protocolVersion"})
		c.write(`"id":%d,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"chaos","version":"1"}}`, n)
		if await(ctx, func() bool { return !c.isPending(n) }) != nil {
			return
		}
		greeted = c.wasServed(n) // It fails with the start of a lone server.
	}
	c.write(`"method":"notifications/initialized"`)
	for ctx.Err() == nil {
		for _, s := range servers {
			if !c.quiet.Load() {
				c.send(call{server: s.name, tool: "wait", arguments: slowCall, want: `"done"`})
				c.send(call{server: s.name, tool: "echo", want: `{"n":{n}}`})
			}
		}
		_ = sleep(ctx, callPause)
	}
}

// read returns at the end of the host's output. Half a line there is no fault:
// the host may have been killed in mid-write.
func (c *client) read() {
	lines := bufio.NewReaderSize(c.out, 64<<10)
	var line []byte
	for {
		chunk, err := lines.ReadSlice('\n')
		c.bytesRead.Add(int64(len(chunk)))
		line = append(line, chunk...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return
		}
		c.reading.Lock()
		line, err = line[:0], c.check(line)
		c.reading.Unlock()
		if err != nil {
			c.fail(err)
		}
	}
}

func (c *client) check(line []byte) error {
	var msg struct {
		ID            int
		Method        string
		Result, Error json.RawMessage
	}
	if err := json.Unmarshal(line, &msg); err != nil {
		return wrongAnswers.brokenf("%v: %.200q", err, line)
	} else if msg.Method != "" {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	call, pending := c.pending[msg.ID]
	delete(c.pending, msg.ID)
	failed, counter := msg.Error != nil || bytes.Contains(msg.Result, []byte(`"isError":true`)), &c.tally.served
	switch {
	case !pending:
		return wrongAnswers.brokenf("nothing waits for %.200q", line)
	case failed:
		counter = &c.tally.refused
	case !bytes.Contains(msg.Result, []byte(numbered(call.want, msg.ID))):
		return wrongAnswers.brokenf("a call of %q got %.200q", call.tool, line)
	}
	c.served[msg.ID] = !failed
	if call.tool != "" {
		counter.Add(1)
	}
	return nil
}

func (c *client) unanswered() map[int]call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.pending)
}

func (c *client) isPending(n int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, pending := c.pending[n]
	return pending
}

func (c *client) wasServed(n int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.served[n]
}

// awaitAnswers waits for the calls that have been sent so far.
func (c *client) awaitAnswers(ctx context.Context) error {
	due, before := slices.Sorted(maps.Keys(c.unanswered())), c.bytesRead.Load()
	err := await(ctx, func() bool {
		due = slices.DeleteFunc(due, func(n int) bool { return !c.isPending(n) })
		return len(due) == 0
	})
	if err != nil && ctx.Err() == nil {
		return unanswered.brokenf("calls %v: %v, in which the host wrote %d bytes", due, err, c.bytesRead.Load()-before)
	}
	return err
}
