package gateway_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const (
	elicit    = `"method":"elicitation/create","params":{"message":"?"}`
	elicitURL = `"method":"elicitation/create","params":{"mode":"url","url":"https://example.com","elicitationId":"e"}`
	listRoots = `"method":"roots/list"`
	accept    = `{"action":"accept"}`
	forms     = `{"elicitation":{}}`

	// What three well-known clients declare.
	claudeCode = `{"roots":{"listChanged":true},"elicitation":{"form":{},"url":{}}}`
	codex      = `{"experimental":{"codex/auth-change":{}},"extensions":{"codex/connection-lease":{}},"elicitation":{"form":{},"url":{}}}`
	gemini     = `{"roots":{"listChanged":true}}`
)

func roots(uri string) string { return fmt.Sprintf(`{"roots":[{"uri":%q}]}`, uri) }

func TestUnlikeClientsShareAServerThatAsksForNothing(t *testing.T) {
	for first := range 3 {
		inWorld(t, func(w *world) {
			joins := []func() *client{
				func() *client { return w.modern("s", claudeCode) }, func() *client { return w.modern("s", codex) }, func() *client { return w.legacy("s", gemini) },
			}
			for n := range 3 {
				c := joins[(first+n)%3]()
				w.want("the process", c.pid("t"), 1)
				w.want("requests for roots", len(c.heard(mcp.ListRoots)), 0)
			}
			_, err := w.g.Check(context.Background(), gateway.Client{Server: "s"})
			w.want("the check, and the starts", []any{err, len(w.started())}, "[<nil> 1]")
		}, plain)
	}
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

func TestAServerIsSpokenToInEachClientsEra(t *testing.T) {
	for _, modernFirst := range []bool{true, false} {
		for eras, want := range map[string]string{"both": "[true false]", "legacy": "[false false]", "modern": "[true true]"} {
			inWorld(t, func(w *world) {
				if modernFirst {
					w.modern("s", "{}")
				}
				legacy, modern := w.legacy("s", "{}"), w.modern("s", "{}")
				w.want("which calls were modern", []bool{modern.call("t", order{}).result().Get("modern").IsTrue(), legacy.call("t", order{}).result().Get("modern").IsTrue()}, want)
				w.want("starts", len(w.started()), 1)
			}, server("s", kind{Eras: eras}))
		}
	}
}

func TestAServerThatDiesOfDiscoverCostsNoCallAndOnlyOnce(t *testing.T) {
	for _, legacyFirst := range []bool{true, false} {
		inWorld(t, func(w *world) {
			if legacyFirst {
				w.legacy("s", "{}").pid("t")
			}
			w.want("the process", w.modern("s", "{}").pid("t"), 2)
			w.restartHost()
			w.want("the next host's", w.modern("s", "{}").pid("t"), 3)
		}, server("s", kind{DiesOf: mcp.Discover}))
	}
}

func TestAQuestionInDoubtIsHeldUntilItIsClearWhoseItIs(t *testing.T) {
	inWorld(t, func(w *world) {
		busy, asked := w.legacy("s", forms), w.legacy("s", forms)
		busy.call("other", order{Takes: 3 * time.Second})
		call := asked.call("t", order{Takes: time.Second, Ask: elicit})
		pass(2 * time.Second)
		w.want("questions so far", len(asked.heard(mcp.Elicit)), 0)
		pass(2 * time.Second)
		asked.answer(mcp.Elicit, accept)
		w.want("the answer", string(call.result().Get("told")), accept)
		w.want("the other's questions", len(busy.heard(mcp.Elicit)), 0)
	}, plain)
}

func TestCallsThatAskTakeTurnsOrElsePart(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.legacy("s", forms), w.legacy("s", forms)
		first := a.call("t", order{Ask: elicit})
		pass(time.Second)
		second := b.call("t", order{Ask: elicit})
		pass(time.Second)
		a.answer(mcp.Elicit, `{"from":"a"}`)
		b.answer(mcp.Elicit, `{"from":"b"}`)
		w.wantIn("the first", first.result(), `"pid":1,"told":{"from":"a"}`)
		w.wantIn("the second", second.result(), `"pid":1,"told":{"from":"b"}`)

		pondered := a.call("t", order{Ask: elicit})
		pass(time.Second)
		second = b.call("t", order{Ask: elicit})
		pass(3 * time.Second)
		b.answer(mcp.Elicit, `{"from":"b"}`)
		w.wantIn("the call that could not wait", second.result(), `"pid":2,"told":{"from":"b"}`)
		a.answer(mcp.Elicit, `{"from":"a"}`)
		w.wantIn("the one before it", pondered.result(), `"pid":1,"told":{"from":"a"}`)
	}, plain)
}

func TestTwoFirstQuestionsAtOnceCostOneRefusal(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.legacy("s", forms), w.legacy("s", forms)
		first, second := a.call("t", order{Takes: time.Second, Ask: elicit}), b.call("t", order{Takes: 2 * time.Second, Ask: elicit})
		w.wantIn("the second", second.result(), "take turns")
		a.answer(mcp.Elicit, accept)
		w.wantIn("the first", first.result(), accept)
		w.want("the second's questions", len(b.heard(mcp.Elicit)), 0)
	}, plain)
}

func TestACancelledCallNeitherFailsNorStealsAnothersQuestion(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.legacy("s", forms), w.legacy("s", forms)
		b.pid("other")
		abandoned := a.call("t", order{Takes: time.Hour, Stubborn: true, Ask: elicit})
		pass(time.Second)
		abandoned.cancel()
		pass(time.Second)
		w.want("the process for a tool that has never asked", b.pid("other"), 1)

		bystander := b.call("other", order{Takes: 2 * time.Hour, Progress: true})
		pass(3 * time.Hour)
		bystander.result()
		w.want("questions that went astray", len(b.heard(mcp.Elicit)), 0)

		abandoned = a.call("t", order{Takes: time.Hour})
		pass(time.Second)
		abandoned.cancel()
		pass(time.Second)
		call := b.call("t", order{Ask: elicit})
		pass(time.Second)
		b.answer(mcp.Elicit, accept)
		w.wantIn("the answer", call.result(), accept)
		w.want("the canceller's process", a.pid("other"), 1)
	}, plain)
}

func TestAQuestionIsWithdrawnWhenItsCallEnds(t *testing.T) {
	for _, scope := range []config.Scope{config.ScopeWorkspace, config.ScopeSession} {
		inWorld(t, func(w *world) {
			c := w.legacy("s", forms)
			w.wantIn("the call", c.call("t", order{Ask: elicit}).await().Error, "timeout")
			w.want("the withdrawn question", c.heard(mcp.Cancelled)[0].Params.Get("requestId"), c.heard(mcp.Elicit)[0].ID)
			w.wantIn("what the server is told", w.started()[0].received("")[0].Error, "has ended")
		}, with(plain, func(s *config.Server) { s.Scope = scope }))
	}
}

func TestModernHTTPClientsNeverGetEachOthersQuestions(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.dial(gateway.Client{Server: "s", Stateless: true}, mcp.Modern, forms)
		var calls []*pending
		for n := range 3 {
			calls = append(calls, c.call("t", order{Ask: fmt.Sprintf(`"method":"elicitation/create","params":{"message":"%d"}`, n)}))
			w.wantIn("the question", calls[n].result(), fmt.Sprintf(`"message":"%d"`, n))
		}
		for n, call := range calls {
			w.wantIn("the answer", call.retry(fmt.Sprintf(`{"n":%d}`, n)).result(), fmt.Sprintf(`{"n":%d}`, n))
		}
		pass(time.Second)
		w.want("processes", len(w.alive()), 1)
	}, plain)
}

func TestAClientIsNotAskedWhatItCannotAnswerAndThenGetsAServerThatKnows(t *testing.T) {
	inWorld(t, func(w *world) {
		able, limited := w.legacy("s", claudeCode), w.legacy("s", forms)
		call := able.call("t", order{Ask: elicitURL})
		pass(time.Second)
		able.answer(mcp.Elicit, accept)
		w.wantIn("the able client's call", call.result(), accept)

		w.wantIn("the other's", limited.call("t", order{Ask: elicitURL}).result(), "does not support elicitation by URL")
		w.want("the processes after that", []string{able.pid("t"), limited.pid("t")}, "[1 2]")
		w.want("the second's offer", string(w.started()[1].offer.Get("elicitation")), `{"form":{}}`)
	}, plain)
}

func TestAServerStartedForAClientWithFormsOnlyIsOfferedNoMore(t *testing.T) {
	inWorld(t, func(w *world) {
		w.want("the processes", []string{w.legacy("s", forms).pid("t"), w.legacy("s", "{}").pid("t"), w.legacy("s", claudeCode).pid("t")}, "[1 1 2]")
		w.want("the first's offer", string(w.started()[0].offer.Get("elicitation")), `{"form":{}}`)
	}, plain)
}
