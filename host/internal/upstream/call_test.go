package upstream_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/host/internal/upstream/upstreamtest"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	timeout  = time.Minute
	answer   = `{"jsonrpc":"2.0","id":%v,"result":{}}`
	progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%v,"progress":1}}`
)

// A diary is a watcher, a handler and a log, and notes what it is told.
type diary struct {
	mu     sync.Mutex
	events []string
	err    error
	// working says that the server may work on a call that was abandoned.
	working atomic.Bool
	cancel  context.CancelCauseFunc
}

func (d *diary) note(event string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.events = append(d.events, event)
}

func (d *diary) Progress(jsonrpc.Message) { d.note("progress") }
func (d *diary) Abandoned()               { d.working.Store(true) }
func (d *diary) Ended()                   { d.working.Store(false) }

func (d *diary) ServerRequest(q *upstream.Question, related upstream.Watcher) {
	q.OnWithdrawal(func(rawjson.Value) { d.note("withdrawn") })
	d.note(fmt.Sprintf("request %s %t", q.Request.Method, related != nil))
}

func (d *diary) ServerNotification(m jsonrpc.Message, _ upstream.Watcher) { d.note(m.Method) }
func (d *diary) ListsChanged([]mcp.List, bool)                            { d.note("lists") }

func (d *diary) Write(p []byte) (int, error) {
	d.note(strings.TrimSpace(string(p)))
	return len(p), nil
}

func (d *diary) expect(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.events, want) {
		t.Fatalf("heard %q, want %q", d.events, want)
	}
}

type rig struct {
	*upstream.Peer
	conn *upstreamtest.Conn
	// host hears what belongs to no call.
	host diary
}

func onFakeClock(t *testing.T, script upstreamtest.Script, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{conn: upstreamtest.NewConn(script)}
		defer r.conn.Close()
		r.Peer = upstream.New(r.conn, upstream.Options{
			Handler: &r.host, Log: &r.host, Explain: func(err error) error { return fmt.Errorf("explained: %w", err) },
		})
		go r.Read()
		test(t, r)
	})
}

func (r *rig) call() (*upstream.Call, *diary) {
	const request = `{"jsonrpc":"2.0", "id":"mine","method":"tools/call","params":{"n":1e400,"_meta":{"progressToken":"t"}}}`
	ctx, cancel := context.WithCancelCause(context.Background())
	d := &diary{cancel: cancel}
	call, err := r.Send(jsonrpc.Split(rawjson.Value(request)), upstream.CallOptions{Timeout: timeout, Watcher: d})
	if d.err = err; err != nil {
		return nil, d
	}
	go func() {
		defer call.Close()
		if _, d.err = call.Wait(ctx); d.err != nil {
			d.note("fail")
		} else {
			d.note("reply")
		}
	}()
	return call, d
}

func (r *rig) expectSent(t *testing.T, want ...string) {
	t.Helper()
	if got := r.conn.Methods(); !slices.Equal(got, want) {
		t.Fatalf("sent %q, want %q", got, want)
	}
}

func TestOnlyTheIDAndTokenAreRewritten(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.call()
		const want = `{"jsonrpc":"2.0", "id":1,"method":"tools/call","params":{"n":1e400,"_meta":{"progressToken":1}}}`
		if got := r.conn.Sent()[0].Data; string(got) != want {
			t.Errorf("sent %s", got)
		}
	})
}

func TestAnswersAreMatchedLeniently(t *testing.T) {
	for line, matches := range map[string]bool{
		fmt.Sprintf(answer, `1`):                 true,
		fmt.Sprintf(answer, `"1"`):               true,
		fmt.Sprintf(answer, `1.0`):               true,
		`{"result":null,"id":1}`:                 true,
		"[" + fmt.Sprintf(answer, 1) + "]":       true,
		"Listening... " + fmt.Sprintf(answer, 1): true,
		fmt.Sprintf(answer, `1.5`):               false,
		fmt.Sprintf(answer, `2`):                 false,
		fmt.Sprintf(answer, `null`):              false,
		`{"id":1,"level":"info"}`:                false,
	} {
		t.Run(line, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				_, d := r.call()
				if r.conn.Sayf("%s", line); matches {
					d.expect(t, "reply")
				} else {
					d.expect(t)
				}
			})
		})
	}
}

func TestWhatBelongsToNoCall(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		_, d := r.call()
		echo := "received: " + string(r.conn.Sent()[0].Data)
		r.conn.Sayf("%s", echo)
		r.conn.Sayf("{\x00\"\x00a\x00")
		r.conn.Deliver(shared.Incoming{Seq: 1, Data: []byte(`{"jsonrpc":"2.0","id":1,"method":"roots/list"}`)})
		r.conn.Sayf(`{"jsonrpc":"2.0","method":"news"}`)
		r.host.expect(t, "[stdout] "+echo, "mcpherd: the server's stdout looks like UTF-16; MCP requires UTF-8", "request roots/list true", "news")
		d.expect(t)
	})
}

func TestProgressRenewsItsOwnTimeout(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		_, busy := r.call()
		_, silent := r.call()
		for range 2 {
			time.Sleep(timeout - 1)
			r.conn.Sayf(progress, 1)
		}
		silent.expect(t, "fail")
		time.Sleep(timeout - 1)
		busy.expect(t, "progress", "progress")
		time.Sleep(time.Nanosecond)
		busy.expect(t, "progress", "progress", "fail")

		r.conn.Sayf(progress, 1)
		r.conn.Sayf(answer, 1)
		busy.expect(t, "progress", "progress", "fail")
		r.host.expect(t)
		r.expectSent(t, mcp.CallTool, mcp.CallTool, mcp.Cancelled, mcp.Cancelled)
	})
}

func TestNothingFollowsAnAnswerUnlessTheCallIsFollowed(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		call, d := r.call()
		for _, line := range []string{answer, answer, progress} {
			r.conn.Sayf(line, 1)
		}
		d.expect(t, "reply")
		stop := call.Follow(d.Progress)
		time.Sleep(time.Hour)
		r.conn.Sayf(progress, 1)
		d.expect(t, "reply", "progress")
		stop()
		r.conn.Sayf(progress, 1)
		d.expect(t, "reply", "progress")
	})
}

func TestACancelledCallMayGoOnUntilItIsAnswered(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		_, d := r.call()
		d.cancel(&upstream.Cancellation{Params: rawjson.Value(`{"requestId":"mine","reason":"bored"}`)})
		d.expect(t, "fail")
		r.expectSent(t, mcp.CallTool, mcp.Cancelled)
		if got := jsonrpc.Split(r.conn.Sent()[1].Data).Params; string(got) != `{"requestId":1,"reason":"bored"}` {
			t.Errorf("cancelled with %s", got)
		}
		r.conn.Sayf(progress, 1)
		time.Sleep(time.Hour)
		if !d.working.Load() || !slices.Equal(r.conn.Abandoned(), []uint64{1}) {
			t.Errorf("working: %t, abandoned %v", d.working.Load(), r.conn.Abandoned())
		}
		r.conn.Sayf(answer, 1)
		if d.expect(t, "fail"); d.working.Load() {
			t.Error("its late answer went unnoticed")
		}
	})
}

func TestAQuestionIsWithdrawnByItsServerOrItsServersEnd(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.conn.Sayf(`{"jsonrpc":"2.0","id":"a","method":"roots/list"}`)
		r.conn.Sayf(`{"jsonrpc":"2.0","id":"b","method":"roots/list"}`)
		r.conn.Sayf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"\u0061"}}`)
		r.host.expect(t, "request roots/list false", "request roots/list false", "withdrawn")
		r.conn.End(io.EOF)
		r.host.expect(t, "request roots/list false", "request roots/list false", "withdrawn", "withdrawn")
	})
}

func TestOnlyACallThatWasNeverSentIsKnownNotToHaveRun(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		_, inFlight := r.call()
		r.conn.End(io.EOF)
		inFlight.expect(t, "fail")
		if _, retryable := errors.AsType[*shared.Failure](inFlight.err); retryable || !errors.Is(inFlight.err, io.EOF) {
			t.Errorf("the call in flight got %v", inFlight.err)
		}
		_, later := r.call()
		if f, ok := errors.AsType[*shared.Failure](later.err); !ok || !f.NotRun {
			t.Errorf("a later call got %v", later.err)
		}
	})
}

func TestAnOversizedMessageFailsItsOwnCallAlone(t *testing.T) {
	for excerpt, fails := range map[string]bool{
		`{"id":1,"result":{"text":"aaaa"}}`:                    true,
		`{"result":{"a":[{"b":"aaaa"},"jsonrpc":"2.0","id":1}`: true,
		`{"result":{"text":"aaaa","id":1}}`:                    false,
		`{"id":1,"method":"roots/list","params":{"a":"aaaa"}}`: false,
	} {
		onFakeClock(t, nil, func(t *testing.T, r *rig) {
			_, first := r.call()
			_, second := r.call()
			r.conn.Deliver(shared.Incoming{Data: []byte(excerpt), Failure: &shared.Failure{Kind: shared.TooLarge, Message: "too large"}})
			r.conn.Sayf(answer, 2)
			if second.expect(t, "reply"); fails {
				first.expect(t, "fail")
			} else {
				first.expect(t)
				r.host.expect(t, "mcpherd: too large")
			}
		})
	}
}

func TestAServersOversizedRequestIsRefused(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		for _, excerpt := range []string{`{"method":"notifications/message","params":{"a":"aaaa"}}`, `{"id":"q","method":"sampling/createMessage","params":{"a":"aaaa"}}`} {
			r.conn.Deliver(shared.Incoming{Data: []byte(excerpt), Failure: &shared.Failure{Kind: shared.TooLarge, Message: "too large"}})
		}
		synctest.Wait()
		const want = `{"jsonrpc":"2.0","id":"q","error":{"code":-32600,"message":"too large"}}`
		if sent := r.conn.Sent(); len(sent) != 1 || string(sent[0].Data) != want {
			t.Errorf("sent %v", sent)
		}
	})
}
