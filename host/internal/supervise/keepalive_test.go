package supervise_test

import (
	"slices"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream/upstreamtest"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

var everyMinute = setup{Keepalive: time.Minute}

func (r *rig) expectProbes(want ...string) {
	r.t.Helper()
	_, conn := r.current()
	got := slices.DeleteFunc(conn.Methods(), func(m string) bool { return m != mcp.Ping && m != "tools/list" })
	if !slices.Equal(got, want) {
		r.t.Fatalf("probed with %q, want %q", got, want)
	}
}

func TestKeepaliveSparesAServerThatShowsAnyLife(t *testing.T) {
	for name, script := range map[string]upstreamtest.Script{
		"an answer": func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Answer(m, "{}") },
		"an error":  func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Refuse(m, jsonrpc.CodeMethodNotFound) },
		"throttled": func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Fail(m, shared.Throttled) },
		"deaf to ping alone": func(c *upstreamtest.Conn, m jsonrpc.Message) {
			if m.Method != mcp.Ping {
				c.Answer(m, "{}")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, everyMinute, func(r *rig) {
				r.behave(behaviour{script: script})
				r.Start()
				pass(time.Hour)
				r.expect(supervise.Ready, 1)
				if _, conn := r.current(); !slices.Contains(conn.Methods(), mcp.Ping) {
					r.t.Error("it was never pinged")
				}
			})
		})
	}
}

func TestKeepaliveConfirmsSilence(t *testing.T) {
	onFakeClock(t, everyMinute, func(r *rig) {
		r.Start()
		pass(50*time.Second - tick)
		r.expect(supervise.Ready, 1)
		r.expectProbes(mcp.Ping, "tools/list")
		pass(tick)
		r.expect(supervise.Backoff, 1, "crash")
	})
}

func TestKeepaliveLeavesABusyServerAlone(t *testing.T) {
	onFakeClock(t, everyMinute, func(r *rig) {
		r.call().admitted()
		pass(time.Hour)
		r.expect(supervise.Ready, 1)
		r.expectProbes()
	})
}

func TestACallEndsAKeepaliveInProgress(t *testing.T) {
	onFakeClock(t, everyMinute, func(r *rig) {
		r.Start()
		pass(31 * time.Second)
		lease := r.call().admitted()
		pass(15 * time.Second)
		lease.Release(false)
		pass(10 * time.Second)
		r.expectProbes(mcp.Ping)
		r.expect(supervise.Ready, 1)
	})
}

func TestKeepaliveIsNotUse(t *testing.T) {
	onFakeClock(t, setup{Keepalive: 5 * time.Second, Limits: idleMinute}, func(r *rig) {
		r.behave(behaviour{script: func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Answer(m, "{}") }})
		r.Start()
		pass(time.Minute)
		r.expect(supervise.Dormant, 1, "idle")
	})
}

func TestAnExpiredSessionIsNoFailure(t *testing.T) {
	onFakeClock(t, everyMinute, func(r *rig) {
		r.behave(behaviour{script: func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Fail(m, shared.SessionExpired) }})
		r.Start()
		pass(30 * time.Second)
		r.expect(supervise.Dormant, 1, "session_expired")
	})
}
