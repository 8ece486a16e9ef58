package relay_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/relay"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// An end is the client's side of a relay, or a host's. The test plays both.
type end struct {
	net.Conn
	t     *testing.T
	lines *bufio.Reader
	read  int
}

// pipe returns the test's end and the relay's. The relay's takes no write deadline,
// since the fake clock stands still while a timed write keeps others from a mutex.
func pipe() (ours, theirs net.Conn) {
	ours, theirs = net.Pipe()
	return ours, untimed{theirs}
}

type untimed struct{ net.Conn }

func (untimed) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

func newEnd(t *testing.T, conn net.Conn) *end {
	return &end{Conn: conn, t: t, lines: bufio.NewReader(conn)}
}

func (e *end) say(lines ...string) {
	e.t.Helper()
	for _, line := range lines {
		if _, err := io.WriteString(e, line+"\n"); err != nil {
			e.t.Fatal(err)
		}
	}
}

// hear takes a line for each phrase, which it must hold.
func (e *end) hear(phrases ...string) {
	e.t.Helper()
	for _, phrase := range phrases {
		_ = e.SetReadDeadline(time.Now().Add(time.Hour))
		line, err := e.lines.ReadString('\n')
		if e.read += len(line); !strings.Contains(line, phrase) {
			e.t.Fatalf("got %.300q, %v; want %.300s", line, err, phrase)
		}
	}
}

func (e *end) hearNothing() {
	e.t.Helper()
	_ = e.SetReadDeadline(time.Now().Add(time.Hour))
	if line, _ := e.lines.ReadString('\n'); line != "" {
		e.t.Fatalf("got %.300q", line)
	}
}

func (e *end) sayFarewell(read int) {
	e.say(fmt.Sprintf(`mcpherd-farewell {"read":%d,"stopped":true}`, read))
	_ = e.Close()
}

// hosts are started as the test takes them.
type hosts struct {
	t       *testing.T
	conns   chan net.Conn
	frozen  atomic.Bool
	limit   atomic.Int64
	release bool
}

func (h *hosts) next() *end { return newEnd(h.t, <-h.conns) }

func (h *hosts) Ask(context.Context, control.Request) (control.Reply, error) {
	if h.frozen.Load() {
		return control.Reply{}, &control.FrozenError{}
	}
	reply := control.Reply{MaxMessageSize: int(h.limit.Load())}
	if !h.release {
		reply.Features = []control.Feature{control.FeatureFarewell}
	}
	return reply, nil
}

func (h *hosts) Open(ctx context.Context, req control.Request) (net.Conn, control.Reply, error) {
	reply, err := h.Ask(ctx, req)
	ours, theirs := pipe()
	if req.Successor == "broken" {
		err = errors.New("the shared host could not start")
	}
	if err != nil || req.Op != control.Connect {
		return theirs, reply, err
	}
	select {
	case h.conns <- ours:
		return theirs, reply, nil
	case <-ctx.Done():
		return nil, reply, errors.New("no host")
	}
}

func relayed(t *testing.T, h *hosts, test func(client, host *end)) {
	synctest.Test(t, func(t *testing.T) {
		h.t, h.conns = t, make(chan net.Conn)
		h.limit.Store(64 << 20)
		client, stdio := pipe()
		r := &relay.Relay{Hosts: h, Request: control.Request{Op: control.Connect}, Warn: func(string) {}}
		go func() { _ = r.Run(t.Context(), stdio, stdio) }()
		t.Cleanup(func() { time.Sleep(time.Minute) }) // It ends with the test's context.
		test(newEnd(t, client), h.next())
	})
}

func request(id int, method string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q}`, id, method)
}

func call(id int) string   { return request(id, mcp.CallTool) }
func result(id int) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{}}`, id) }
func refusal(id int) string {
	return string(jsonrpc.ErrorResponse(rawjson.Int(int64(id)), mcp.NotRunError()).Raw)
}
func array(elements ...string) string { return "[" + strings.Join(elements, ",") + "]" }

func unknown(id int) string {
	return fmt.Sprintf(`"id":%d,"error":{"code":-32603,"message":"the outcome of the call is unknown`, id)
}

func TestCallsThatDidNotRunGoToTheNextHostInTheirOrder(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		client.say(call(1), call(2), call(3))
		host.hear(call(1), call(2), call(3))
		read := host.read
		host.say(refusal(3), refusal(2))
		client.say(call(4), call(5))
		host.hear(call(4)) // It lies in the socket, and the next is not even written.
		host.sayFarewell(read)
		client.hear(unknown(1))
		client.say(call(6))

		host = h.next()
		host.hear(call(2), call(3), call(4), call(5), call(6))
		host.say(result(2))
		client.hear(result(2))
		client.hearNothing()
	})
}

func TestOfADeadHostsCallsOnlyThoseThatCannotHaveActedAreRepeated(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		client.say(request(1, "tools/list"), call(2))
		host.hear("tools/list", call(2))
		client.say(call(3))
		synctest.Wait()
		_ = host.Close()
		client.hear(unknown(2))
		host = h.next()
		host.hear("tools/list", call(3))
		host.hearNothing()
	})
}

func TestANewerBinaryThatCannotStartCostsNoCall(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		client.say(call(1))
		host.hear(call(1))
		host.say(refusal(1), `mcpherd-farewell {"read":0,"successor":"broken"}`)
		_ = host.Close()
		client.hearNothing()
		h.next().hear(call(1))
	})
}

func TestACancelledCallIsNotCarriedHoweverItsIDIsSpelt(t *testing.T) {
	for _, method := range []string{mcp.CallTool, mcp.Listen} {
		h := &hosts{}
		relayed(t, h, func(client, host *end) {
			client.say(`{"jsonrpc":"2.0","id":"\u00e9","method":"`+method+`"}`,
				`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"é"}}`)
			host.hear(method, mcp.Cancelled)
			host.sayFarewell(0)
			client.say(call(2))
			h.next().hear(call(2))
		})
	}
}

func TestABatchThatTwoHostsServeIsAnsweredAsOne(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		client.say(array(call(1), call(2), call(3)))
		host.hear(call(3))
		host.say(array(result(1), refusal(2), refusal(3)))
		host.sayFarewell(host.read)
		host = h.next()
		host.hear(call(2), call(3))
		host.say(result(2), result(3))
		client.hear(array(result(1), result(2), result(3)))
	})
}

func TestARefusalThatAnOlderHostPassesOnIsNotTrusted(t *testing.T) {
	relayed(t, &hosts{release: true}, func(client, host *end) {
		client.say(call(1))
		host.hear(call(1))
		host.say(refusal(1))
		client.hear(refusal(1))
	})
}

func TestACallIsNotCarriedForEver(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		client.say(call(1))
		for range 4 {
			host.hear(call(1))
			host.sayFarewell(0)
			host = h.next()
		}
		host.hear(call(1))
		host.sayFarewell(0)
		client.hear("was not sent")
	})
}

func TestAFrozenHostFailsItsCallsButASilentOneDoesNot(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		client.say(call(1))
		host.hear(call(1))
		client.hearNothing()
		h.frozen.Store(true)
		client.hear(unknown(1) + ": the shared host did not answer")
		client.say(call(2))
		client.hear("was not sent: the shared host did not answer")
	})
}

func large(id, size int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"pad":"%s"}}`, id, strings.Repeat("x", size))
}

func TestRequestsWaitInTheClientWhileThereIsNoHost(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		host.sayFarewell(0)
		var sent atomic.Int64
		go func() {
			for id := range 40 {
				client.say(large(id, 1<<20))
				sent.Add(1)
			}
		}()
		time.Sleep(time.Hour)
		if n := sent.Load(); n > 17 {
			t.Errorf("the relay holds %d MiB", n)
		}
		host = h.next()
		for id := range 40 {
			host.hear(fmt.Sprintf(`"id":%d,`, id))
		}
	})
}

func TestARaisedLimitAppliesToAConnectedClient(t *testing.T) {
	h := &hosts{}
	relayed(t, h, func(client, host *end) {
		line := large(1, 65<<20)
		client.say(line)
		client.hear("max_message_size")
		h.limit.Store(100 << 20)
		client.say(line)
		host.hear(`"id":1,`)
	})
}
