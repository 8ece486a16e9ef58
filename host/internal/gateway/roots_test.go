package gateway_test

import (
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func (w *world) legacyIn(dir, capabilities string) *client {
	c := w.dial(gateway.Client{Server: "s", Dir: dir}, mcp.LatestLegacy, capabilities)
	c.initialize().await()
	c.notify(mcp.Initialized, "")
	return c
}

// teachRoots has another folder's process of the server ask for roots.
func (w *world) teachRoots() {
	c := w.legacyIn("/elsewhere", gemini)
	call := c.call("t", order{Ask: listRoots})
	pass(time.Second)
	c.answer(mcp.ListRoots, roots("file:///elsewhere"))
	call.result()
}

func TestAClientWithoutRootsIsNeverServedWithAnothers(t *testing.T) {
	inWorld(t, func(w *world) {
		rootless := w.dial(gateway.Client{Server: "s", Dir: "/here"}, mcp.Modern, "{}")
		rootless.pid("t")
		w.teachRoots()
		newcomer := w.legacyIn("/here", gemini)
		newcomer.answer(mcp.ListRoots, roots("file:///private"))
		if told := string(rootless.call("t", order{Ask: listRoots}).result().Get("told")); told == roots("file:///private") {
			t.Fatalf("its call was given %s", told)
		}
	}, plain)
}

func TestANewcomerNeitherTakesAProcessNorHasItsUserAskedForRoots(t *testing.T) {
	inWorld(t, func(w *world) {
		rootless := w.legacyIn("/here", "{}")
		rootless.pid("t")
		w.teachRoots()
		w.legacyIn("/here", gemini).answer(mcp.ListRoots, roots("file:///private"))
		pid := rootless.pid("t")
		w.want("its process, and requests for roots", []any{pid, len(rootless.heard(mcp.ListRoots))}, "[1 0]")
	}, plain)
}

func TestANewLimitKeepsAProcessThatNeverAskedForRoots(t *testing.T) {
	inWorld(t, func(w *world) {
		rootless := w.legacyIn("/here", "{}")
		rootless.pid("t")
		w.teachRoots()
		w.want("the process before", rootless.pid("t"), 1)
		w.reload(with(plain, func(s *config.Server) { s.Timeout = time.Hour }))
		w.want("the process after", rootless.pid("t"), 1)
	}, plain)
}

func TestACallInFlightIsNotGivenTheKeepersRoots(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.legacy("s", gemini), w.legacy("s", gemini)
		b.call("other", order{Takes: 6 * time.Second})
		a.call("t", order{Takes: time.Second, Ask: listRoots})
		pass(5500 * time.Millisecond)
		late := b.call("t", order{Takes: 3 * time.Second, Ask: listRoots})
		pass(time.Second)
		a.answer(mcp.ListRoots, roots("file:///a"))
		b.answer(mcp.ListRoots, roots("file:///b"))
		if told := string(late.result().Get("told")); told == roots("file:///a") {
			t.Fatalf("b's call was given %s", told)
		}
	}, plain)
}

func TestAServerThatNeverAskedHearsNothingOfRoots(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, uri := range []string{"file:///a", "file:///b"} {
			c := w.legacy("", gemini)
			c.pid("s__t")
			call := c.call("r__t", order{})
			pass(time.Second)
			c.answer(mcp.ListRoots, roots(uri))
			call.result()
		}
		for _, p := range w.started() {
			if p.label == "s" {
				w.want("notifications", len(p.received(mcp.RootsChanged)), 0)
			}
		}
	}, plain, server("r", kind{AsksForRoots: true}))
}

func TestClientsPartWhenTheirServerAsksForRootsAfterAll(t *testing.T) {
	inWorld(t, func(w *world) {
		asker, same, other, rootless := w.modern("s", claudeCode), w.legacy("s", gemini), w.legacy("s", gemini), w.legacy("s", "{}")
		for _, c := range []*client{rootless, other, same, asker} {
			w.want("the process", c.pid("t"), 1)
		}
		result := asker.call("t", order{Ask: listRoots}).retry(roots("file:///a")).result()
		w.want("the roots, and the process", []string{string(result.Get("told")), string(result.Get("pid"))}, []string{roots("file:///a"), "1"})

		same.answer(mcp.ListRoots, roots("file:///a"))
		other.answer(mcp.ListRoots, roots("file:///b"))
		kept, moved := same.call("t", order{}).result(), other.call("t", order{Ask: listRoots}).result()
		w.want("the process for equal roots, and word of a restart", []string{string(kept.Get("pid")), string(kept.Get(mcp.Meta))}, "[1 ]")
		w.want("the other's roots", string(moved.Get("told")), roots("file:///b"))
		w.wantIn("the other's result", moved, "client_changed")
		w.want("the process without roots", rootless.pid("t"), 3)
		w.want("its offer has roots", w.started()[2].offer.Get("roots").Exists(), false)
	}, plain)
}

func TestRootsComeBeforeTheFirstCallOfAServerThatIsKnownToAsk(t *testing.T) {
	for _, scope := range []config.Scope{config.ScopeWorkspace, config.ScopeSession} {
		inWorld(t, func(w *world) {
			for range 2 {
				c := w.legacy("s", gemini)
				call := c.call("t", order{})
				pass(time.Second)
				w.want("the call has ended", call.finished(), false)
				c.answer(mcp.ListRoots, roots("file:///a"))
				call.result()
				w.wantIn("what the server was told", w.alive()[0].received("")[0].Raw, "file:///a")
				w.restartHost()
			}
			w.want("starts", len(w.started()), 2)
		}, with(server("s", kind{AsksForRoots: true}), func(s *config.Server) { s.Scope = scope }))
	}
}
