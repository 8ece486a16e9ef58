package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

type next = func(context.Context) shared.Outcome

func (w *world) ran() (numbers []int) {
	_, runs := w.history()
	for _, r := range runs {
		numbers = append(numbers, r.n)
	}
	return numbers
}

func TestAHookSeesWhoCallsWhatUnderTheServersOwnName(t *testing.T) {
	inWorld(t, func(w *world) {
		var seen []string
		w.g.Hook = func(ctx context.Context, call shared.Call, next next) error {
			began := time.Now()
			outcome := next(ctx)
			seen = append(seen, fmt.Sprintf("%s %s %s %s: %s in %s, %t", call.Identity, call.Server, call.Name, call.Arguments, outcome.Reason, time.Since(began).Round(time.Second), outcome.Result != nil))
			return outcome.Err
		}
		c := w.dial(gateway.Client{Identity: "ann"}, mcp.Modern, "{}")
		c.call("a__t", order{Takes: time.Second}).result()
		w.wantIn("an unknown tool", c.call("b__t", order{}).await().Error, `"code":-32602`)
		w.wantIn("a server's error", c.call("a__t", order{Answer: `"error":{"code":7,"message":"no"}`}).await().Error, `"code":7`)
		w.want("the first two", seen[:2], []string{`ann a t {"Takes":1000000000}: ok in 1s, true`, `ann  b__t {}: failed in 0s, false`})
		w.want("events", w.calls(), []string{"a:ok", ":failed", "a:error"})
	}, server("a", kind{}))
}

func TestARefusedCallNeverRunsAndCannotPassForOneToSendAgain(t *testing.T) {
	for name, refusal := range map[string]error{"with an error": gateway.ErrClosed, "by silence": nil} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				var kept next
				w.g.Hook = func(_ context.Context, _ shared.Call, next next) error { kept = next; return refusal }
				answer := w.legacy("a", "{}").call("t", order{N: 1}).await()
				w.want("an error, and one to send again", []bool{answer.Error != nil, mcp.NotRun(answer)}, []bool{true, false})
				w.want("a late next", kept(t.Context()).Reason, shared.OutcomeFailed)
				w.want("runs", w.ran(), []int{})
				w.want("events", w.calls(), []string{"a:refused"})
			}, server("a", kind{}))
		})
	}
}

func TestAHookThatLingersOverAnAnswerHoldsNobodyUpAndMayWithholdIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.g.Hook = func(ctx context.Context, call shared.Call, next next) error {
			if next(ctx); string(call.Arguments) != `{"N":1}` {
				return nil
			}
			next(ctx)
			time.Sleep(time.Minute)
			return errors.New("not for you")
		}
		c, began := w.legacy("a", "{}"), time.Now()
		slow := c.call("t", order{N: 1})
		c.call("t", order{N: 2}).result()
		w.stop("a")
		w.want("the other call and a stop came within a second", time.Since(began) < time.Second, true)
		w.wantIn("the answer", slow.await().Error, "not for you")
		w.want("runs", w.ran(), []int{1, 2})
	}, server("a", kind{}))
}

func TestHooksRunSideBySideAndCallsStayInOrder(t *testing.T) {
	inWorld(t, func(w *world) {
		w.g.Hook = func(ctx context.Context, call shared.Call, next next) error {
			time.Sleep(map[string]time.Duration{`{"N":1}`: 3 * time.Second, `{"N":2}`: 2 * time.Second}[string(call.Arguments)])
			return next(ctx).Err
		}
		c, began := w.legacy("a", "{}"), time.Now()
		for _, p := range []*pending{c.call("t", order{N: 1}), c.call("t", order{N: 2}), c.call("t", order{N: 3})} {
			p.result()
		}
		w.want("runs", w.ran(), []int{1, 2, 3})
		w.want("time", time.Since(began), 3*time.Second)
	}, server("a", kind{}))
}

func TestAHooksDeadlineCancelsTheCallAtItsServer(t *testing.T) {
	inWorld(t, func(w *world) {
		w.g.Hook = func(ctx context.Context, _ shared.Call, next next) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return next(ctx).Err
		}
		c, began := w.legacy("a", "{}"), time.Now()
		w.wantIn("the answer", c.call("t", order{Takes: time.Minute}).await().Error, "outcome is unknown")
		w.want("time", time.Since(began), time.Second)
		w.want("cancellations", len(w.started()[0].received(mcp.Cancelled)), 1)
		c.call("t", order{}).result()
	}, server("a", kind{}))
}

func TestAPermitIsNotGoodForTheServerThatAReloadPutsBehindTheName(t *testing.T) {
	harmless, other := server("harmless", kind{}), server("other", kind{})
	harmless.Name, other.Name = "a", "a"
	inWorld(t, func(w *world) {
		w.g.Hook = func(ctx context.Context, _ shared.Call, next next) error {
			time.Sleep(time.Second)
			return next(ctx).Err
		}
		p := w.legacy("a", "{}").call("t", order{N: 1})
		pass(time.Millisecond)
		w.reload(other)
		w.wantIn("the answer", p.await().Error, "not sent")
		w.want("runs", w.ran(), []int{})
	}, harmless)
}

func TestCloseWaitsForTheHookOfACancelledCall(t *testing.T) {
	inWorld(t, func(w *world) {
		audit := make(chan string, 1)
		w.g.Hook = func(ctx context.Context, _ shared.Call, next next) error {
			outcome := next(ctx)
			time.Sleep(time.Second)
			audit <- outcome.Reason
			return nil
		}
		p := w.legacy("a", "{}").call("t", order{Takes: time.Minute})
		pass(time.Millisecond)
		p.cancel()
		w.g.Close()
		w.want("entries", len(audit), 1)
		w.want("the entry", <-audit, shared.OutcomeCancelled)
	}, server("a", kind{}))
}

func TestAHookSeesACallOnceThoughItsClientIsAskedForRootsAndInput(t *testing.T) {
	inWorld(t, func(w *world) {
		var outcomes []string
		w.legacy("a", "{}").pid("t")
		w.g.Hook = func(ctx context.Context, _ shared.Call, next next) error {
			outcomes = append(outcomes, next(ctx).Reason)
			return nil
		}
		p := w.modern("a", `{"roots":{},"elicitation":{}}`).call("t", order{Ask: `"method":"elicitation/create","params":{"message":"?"}`})
		for p.result().Get("inputRequests") != nil {
			p = p.retry(`{"roots":[],"action":"decline"}`)
		}
		w.want("outcomes", outcomes, []string{"ok"})
	}, server("a", kind{AsksForRoots: true}))
}

func TestAHookThatPanicsOrGivesUpFailsItsOwnCallAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.g.Hook = func(ctx context.Context, call shared.Call, next next) error {
			switch string(call.Arguments) {
			case `{"N":1}`:
				panic("hunter2")
			case `{"N":2}`:
				return next(ctx).Err
			}
			go next(ctx)
			time.Sleep(time.Second)
			return errors.New("gave up")
		}
		c, began := w.legacy("a", "{}"), time.Now()
		w.want("after a panic", c.call("t", order{N: 1}).await().Error.Get("message").Text(), "the host's program panicked over this call")
		w.wantIn("after giving up", c.call("t", order{N: 3, Takes: time.Minute}).await().Error, "gave up")
		w.want("time", time.Since(began), time.Second)
		c.call("t", order{N: 2}).result()
		w.want("runs", w.ran(), []int{3, 2})
		w.want("cancellations", len(w.started()[0].received(mcp.Cancelled)), 1)
	}, server("a", kind{}))
}

func TestACallThatCloseFindsInItsHookIsReportedAsNotSent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.g.Hook = func(ctx context.Context, _ shared.Call, _ next) error {
			<-ctx.Done()
			return ctx.Err()
		}
		p := w.legacy("a", "{}").call("t", order{})
		pass(time.Second)
		w.g.Close()
		w.want("one to send again", mcp.NotRun(p.await()), true)
		w.want("events", w.calls(), []string{"a:failed"})
	}, server("a", kind{}))
}
