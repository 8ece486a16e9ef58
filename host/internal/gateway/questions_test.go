package gateway_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

var lasting = with(plain, func(s *config.Server) { s.Lifecycle.IdleTimeout = 100 * time.Hour })

func TestALongGoneClientsCancelCostsNobodyTheirState(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.legacy("s", forms), w.legacy("s", forms)
		b.pid("t")
		call := a.call("t", order{Takes: time.Minute})
		pass(time.Second)
		call.cancel()
		a.session.Close()
		pass(3 * time.Hour)
		w.want("the process of a server that has never asked", b.pid("other"), 1)
	}, lasting)
}

func TestAModernHTTPClientsCancelDoesNotRestartItsServer(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.dial(gateway.Client{Server: "s", Stateless: true}, mcp.Modern, forms)
		c.pid("t")
		p := &pending{client: c, request: c.call("t", order{}).request, done: make(chan struct{})}
		p.request = p.request.WithParams(p.request.Params.Set([]byte(`{"Takes":60000000000}`), "arguments"))
		hangUp := c.session.HandlePosted(p.request, p, nil)
		pass(time.Second)
		hangUp()
		pass(time.Minute)
		pid := c.pid("other")
		pass(time.Second)
		stopped, _ := w.started()[0].fate()
		w.want("the process, and the first one's fate", []string{pid, stopped}, "[1 ]")
	}, lasting)
}

func TestARemoteServersQuestionForACancelledCallReachesNobodyElse(t *testing.T) {
	inWorld(t, func(w *world) {
		w.g.Servers().All[0].Schema.Remote = true // All comes on one stream, as with SSE, or the GET stream.
		a, b := w.legacy("s", forms), w.legacy("s", forms)
		call := a.call("t", order{Takes: 3 * time.Second, Stubborn: true, Ask: elicit})
		pass(time.Second)
		call.cancel()
		b.call("other", order{Takes: 5 * time.Second})
		pass(3 * time.Second)
		w.want("questions that went astray", len(b.heard(mcp.Elicit)), 0)
	}, plain)
}

const aTask = `"result":{"task":{"taskId":"k","status":"working","ttl":7200000}}`

func TestATasksQuestionOutlivesAPoll(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("s", forms)
		c.begin(mcp.CallTool, fmt.Sprintf(`{"name":"t","task":{},"arguments":{"Answer":%q}}`, aTask)).result()
		c.call("other", order{Takes: 30 * time.Second}) // It stands for an open tasks/result.
		pass(time.Second)
		w.started()[0].ask(`"method":"elicitation/create","params":{"message":"?","_meta":{"io.modelcontextprotocol/related-task":{"taskId":"k"}}}`)
		w.want("questions", len(c.heard(mcp.Elicit)), 1)
		c.begin("tasks/get", `{"taskId":"k"}`).result()
		w.want("withdrawn questions", len(c.heard(mcp.Cancelled)), 0)
	}, plain)
}

func TestCallsWaitForAnotherClientOnceAndNotOneAfterAnother(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.legacy("s", forms), w.legacy("s", forms)
		b.pid("other")
		first := a.call("t", order{Ask: elicit})
		pass(time.Second)
		a.answer(mcp.Elicit, accept)
		first.result()
		a.call("t", order{Takes: 10 * time.Minute, Progress: true})
		pass(time.Second)
		began := time.Now()
		var calls []*pending
		for range 20 {
			calls = append(calls, b.call("other", order{}))
		}
		answer := calls[19].await()
		if took := time.Since(began); took > 5*time.Second {
			t.Fatalf("20 instant calls took %s: %s", took, answer.Raw)
		}
	}, plain)
}

func TestAQuestionSurvivesTheEndOfTheCallThatCarriesIt(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.modern("s", forms)
		carrier := c.call("other", order{Takes: 3 * time.Second})
		c.call("t", order{Takes: time.Second, Ask: elicit})
		second := c.call("t", order{Takes: 2 * time.Second, Ask: elicit})
		pass(4 * time.Second)
		carrier.retry(accept).retry(accept).result()
		w.wantIn("the second call that asked", second.result(), accept)
	}, plain)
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
