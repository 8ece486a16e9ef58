package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

var plain = server("s", kind{})

func with(s config.Server, change func(*config.Server)) config.Server {
	change(&s)
	return s
}

func TestLimitsAndFiltersApplyToTheRunningProcess(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("s", "{}")
		before := c.pid("t")
		w.reload(with(plain, func(s *config.Server) {
			s.Timeout, s.MaxMessageSize, s.Lifecycle.IdleTimeout, s.Tools.Exclude = time.Second, 1000, time.Hour, []string{"other"}
		}))
		w.want("the process", c.pid("t"), before)
		w.want("notifications", len(c.heard(mcp.Tools.Changed())), 1)
		w.want("the tools", c.tools(), "[t]")
		w.wantIn("a large call", c.call("t", order{Pad: strings.Repeat("x", 1000)}).await().Error, "max_message_size")
		w.wantIn("a slow call", c.call("t", order{Takes: 2 * time.Second}).await().Error, "within 1s")
		pass(time.Hour + time.Minute)
		w.want("processes", len(w.alive()), 0)
	}, plain)
}

func TestAWaitingCallIsHeldToTheFiltersThatAReloadBrings(t *testing.T) {
	serial := with(plain, func(s *config.Server) { s.MaxConcurrentCalls = 1 })
	for name, test := range map[string]struct {
		tools   config.Tools
		profile config.Profile
		refusal string
	}{
		"a filter":            {tools: config.Tools{Exclude: []string{"other"}}, refusal: "hidden"},
		"a profile's filter":  {profile: config.Profile{Include: []string{"t"}}, refusal: "hidden"},
		"a read-only profile": {profile: config.Profile{ReadOnly: true}, refusal: "hidden"},
		"a profile's servers": {profile: config.Profile{Servers: []string{"z"}}, refusal: "removed"},
		"another's filter":    {tools: config.Tools{Exclude: []string{"t"}}},
		"a prefix":            {tools: config.Tools{Prefix: "new"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				apply := func(tools config.Tools, profile config.Profile) {
					w.servers = []config.Server{with(serial, func(s *config.Server) { s.Tools = tools })}
					servers := w.resolved(w.g.Servers().Catalog)
					servers.Profiles = map[string]*config.Profile{"p": &profile}
					w.want("the reload's error", w.g.Reload(servers), nil)
				}
				apply(config.Tools{}, config.Profile{})
				c := w.dial(gateway.Client{Profile: "p"}, mcp.Modern, "{}")
				running, waiting := c.call("s__t", order{Takes: time.Minute}), c.call("s__other", order{})
				pass(time.Second)
				apply(test.tools, test.profile)
				running.result()
				if test.refusal == "" {
					waiting.result()
					return
				}
				w.wantIn("the waiting call", waiting.await().Error, test.refusal)
				_, runs := w.history()
				w.want("the calls that ran", len(runs), 1)
			}, serial)
		})
	}
}

func TestAChangedServerDrainsInSightAndHoldsNobodyUpForLong(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.legacy("s", "{}"), w.legacy("s", "{}")
		long := a.call("t", order{Takes: time.Hour, Progress: true})
		pass(time.Second)
		w.reload(server("s", kind{Version: 2}))
		status := w.status()
		w.want("the states", []string{status[0].State, status[1].State}, "[dormant draining]")

		began := time.Now()
		w.want("the process of the next call", b.pid("t"), 2)
		w.want("its wait", time.Since(began).Round(time.Second), "20s")
		pass(30 * time.Minute)
		w.want("the long call has ended", long.finished(), false)
		w.stop("s")
		w.wantIn("the long call", long.await().Error, "(stop)")
		w.want("processes", len(w.alive()), 0)
	}, plain)
}

func TestCallsThatWaitThroughAReloadGoToTheNewServerInOrder(t *testing.T) {
	for _, endpoint := range []string{"s", ""} {
		inWorld(t, func(w *world) {
			c := w.dial(gateway.Client{Server: endpoint}, mcp.Modern, "{}")
			var calls []*pending
			for n := range 8 {
				calls = append(calls, c.call(map[string]string{"s": "t", "": "s__t"}[endpoint], order{N: n}))
			}
			pass(time.Second)
			w.reload(server("s", kind{Version: 2, StartTakes: time.Second}))
			for n, call := range calls {
				w.want("the process", string(call.result().Get("pid")), 2)
				_, runs := w.history()
				w.want("the call that ran", runs[n].n, n)
			}
		}, server("s", kind{StartTakes: time.Minute / 2}))
	}
}

func TestAColdServerDoesNotHoldUpCallsToAnother(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("", "{}")
		slow := c.call("slow__t", order{})
		c.pid("s__t")
		w.want("the first call has ended", slow.finished(), false)
	}, plain, server("slow", kind{StartTakes: 30 * time.Second}))
}

func TestALineOfCallsSharesOneFailedStart(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("", "{}")
		calls := []*pending{c.call("s__t", order{}), c.call("s__t", order{}), c.call("s__t", order{})}
		for _, call := range calls {
			w.wantIn("a call", call.await().Error, "failed to start")
		}
		w.want("starts", len(w.started()), 1)
		w.want("events", w.calls(), "[s:failed s:failed s:failed]")
	}, server("s", kind{StartTakes: time.Second, DiesOf: mcp.Initialize}))
}

func TestEachCallIsOneEvent(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.modern("s", `{"elicitation":{}}`)
		c.pid("t")
		c.call("t", order{Answer: `"result":{"isError":true}`}).await()
		c.call("t", order{Answer: `"error":{"code":1}`}).await()
		c.call("t", order{Ask: elicit}).retry(accept).await()
		c.call("t", order{Takes: time.Hour}).cancel()
		w.want("events", w.calls(), "[s:ok s:error s:error s:ok s:cancelled]")
	}, plain)
}

func TestADepartedClientsTaskDoesNotBlockARecycleAndCanBeTakenUp(t *testing.T) {
	const created = `{"name":"t","task":{},"arguments":{"Answer":"\"result\":{\"task\":{\"taskId\":\"x\",\"ttl\":3600000}}"}}`
	inWorld(t, func(w *world) {
		a, b := w.legacy("", "{}"), w.legacy("", "{}")
		a.begin(mcp.CallTool, strings.Replace(created, `"t"`, `"s__t"`, 1)).result()
		w.wantIn("another client's poll", b.begin("tasks/get", `{"taskId":"x"}`).await().Error, "not found")
		a.session.Close()
		pass(2 * time.Minute)
		w.want("the process that is polled", string(b.begin("tasks/get", `{"taskId":"x"}`).result().Get("pid")), 1)
		pass(90 * time.Minute)
		w.want("processes, while the task's TTL has grown", len(w.alive()), 1)
		b.session.Close()
		pass(time.Second)
		w.want("processes", len(w.alive()), 0)
	}, with(plain, func(s *config.Server) {
		s.Lifecycle = config.Lifecycle{IdleTimeout: time.Minute, MaxLifetime: 10 * time.Minute}
	}))
}

func TestAnInstanceWithoutClientsGoesWhateverItsScope(t *testing.T) {
	for scope, lingers := range map[config.Scope]int{config.ScopeGlobal: 1, config.ScopeWorkspace: 1, config.ScopeSession: 0} {
		inWorld(t, func(w *world) {
			c := w.legacy("s", "{}")
			c.pid("t")
			c.session.Close()
			pass(4 * time.Minute)
			w.want("processes", len(w.alive()), lingers)
			pass(2 * time.Minute)
			w.want("instances", len(w.g.Pool.Backends())+len(w.alive()), 0)
		}, with(plain, func(s *config.Server) { s.Scope = scope }))
	}
}

func TestAFirstStartOutlivesItsClientAndFillsTheCatalogue(t *testing.T) {
	inWorld(t, func(w *world) {
		for range 3 {
			impatient := w.dial(gateway.Client{Server: "s"}, mcp.LatestLegacy, "{}")
			impatient.initialize()
			pass(10 * time.Second)
			impatient.session.Close()
		}
		pass(time.Minute)
		w.want("processes", len(w.alive()), 0)
		began := time.Now()
		w.want("the tools", w.legacy("s", "{}").tools(), "[t other]")
		w.want("the wait for them", time.Since(began), "0s")
	}, with(server("s", kind{StartTakes: 45 * time.Second}), func(s *config.Server) { s.Scope = config.ScopeSession }))
}

func TestAServerThatHasStoppedAnsweringIsReplacedAndASlowOneIsNot(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("s", "{}")
		c.call("t", order{Takes: time.Hour}).await()
		pass(time.Minute)
		w.want("the slow server", c.pid("t"), 1)

		w.started()[0].deaf = true
		c.call("t", order{}).await()
		pass(time.Minute)
		result := c.call("t", order{}).result()
		w.want("the next process, and why", []string{string(result.Get("pid")), result.Get(mcp.Meta, "mcpherd/recycled", "reason").Text()}, "[2 unresponsive]")
		w.wantIn("the status", rawjson.Value(w.status()[0].LastError), "stopped answering")
	}, plain)
}

func TestAFailedListIsNeverStoredAsAnEmptyOne(t *testing.T) {
	for _, everListed := range []bool{true, false} {
		inWorld(t, func(w *world) {
			if everListed {
				w.legacy("s", "{}").tools()
				w.restartHost()
			}
			w.failing.Store(mcp.Prompts.Method())
			w.legacy("s", "{}").pid("t")
			pass(time.Second)
			w.failing.Store("")
			w.restartHost()
			w.wantIn("the prompts", w.legacy("", "{}").begin(mcp.Prompts.Method(), "").result(), "s__p")
		}, plain)
	}
}

func TestAMendedProblemLeavesStatus(t *testing.T) {
	twin := with(server("twin", kind{}), func(s *config.Server) { s.Tools.Prefix = "s" })
	inWorld(t, func(w *world) {
		w.legacy("", "{}").tools()
		w.want("there are problems", len(w.status()[0].Problems) > 0, true)
		w.reload(plain)
		w.want("problems", w.status()[0].Problems, "[]")
	}, plain, twin)
}

func TestAClosedGatewaySaysSoAndAnswersWhatWaited(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("s", "{}")
		sent, waiting := c.call("t", order{Takes: time.Hour}), c.call("t", order{})
		pass(time.Second)
		w.g.Close()
		w.want("which were not run", []bool{mcp.NotRun(sent.await()), mcp.NotRun(waiting.await()), mcp.NotRun(c.call("t", order{}).await())}, "[false true true]")
		for _, err := range []error{w.g.Reload(w.g.Servers()), w.g.Stop(context.Background(), "s", true)} {
			w.want("the error is ErrClosed", errors.Is(err, gateway.ErrClosed), true)
		}
	}, with(plain, func(s *config.Server) { s.MaxConcurrentCalls = 1 }))
}

func TestAServerCannotPassItsErrorOffAsNotRun(t *testing.T) {
	inWorld(t, func(w *world) {
		forged := fmt.Sprintf(`"error":{"code":1,"data":{%q:true}}`, mcp.DataNotRun)
		w.want("not run", mcp.NotRun(w.legacy("s", "{}").call("t", order{Answer: forged}).await()), false)
	}, plain)
}

func TestWaitingCallsAreBoundedInBytesAndTime(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("s", "{}")
		c.call("t", order{Takes: time.Hour, Progress: true})
		var calls []*pending
		for params := `{"name":"t","pad":"` + strings.Repeat("x", 30<<20) + `"}`; len(calls) < 10; {
			calls = append(calls, c.begin(mcp.CallTool, params))
			calls[len(calls)-1].request.Raw = nil
		}
		w.want("the first that is refused", slices.IndexFunc(calls, (*pending).finished), 8)
		w.wantIn("its refusal", calls[8].answer.Error, "was not sent")
		w.wantIn("the end of a wait", calls[7].await().Error, "waited 6m0s for its turn")
	}, with(plain, func(s *config.Server) { s.MaxConcurrentCalls = 1 }))
}

func TestATaskOfARemovedServerGoesWithItsClient(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("", "{}")
		call := c.begin(mcp.CallTool, fmt.Sprintf(`{"name":"s__t","task":{},"arguments":{"Takes":2000000000,"Answer":%q}}`, aTask))
		pass(time.Second)
		w.reload()
		call.result()
		c.session.Close()
		pass(time.Hour)
		w.want("processes, and whether the host is busy", []any{len(w.alive()), w.g.Busy()}, "[0 false]")
	}, plain)
}

const needsInput = `"result":{"resultType":"input_required","requestState":"x","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"?"}}}}`

func TestAModernServerOutlastsItsClientsAbsence(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.modern("s", forms)
		call := c.call("t", order{Answer: needsInput})
		call.result()
		busy := w.g.Busy()
		w.reload(server("s", kind{Eras: "modern", Version: 2}))
		pass(time.Second)
		call.retry(accept).result()
		_, runs := w.history()
		w.want("whether the host was busy, and the process of the retry", []any{busy, runs[1].on.pid}, "[true 1]")
	}, server("s", kind{Eras: "modern"}))
}

func TestARetryPassesADrainOnEveryEndpoint(t *testing.T) {
	for endpoint, name := range map[string]string{"s": "t", "": "s__t"} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				c := w.modern(endpoint, forms)
				c.call(name, order{Takes: 30 * time.Second})
				call := c.call(name, order{Answer: needsInput})
				call.result()
				w.reload(server("s", kind{Eras: "modern", Version: 2}))
				call.retry(accept).result()
				_, runs := w.history()
				w.want("the process of the retry", runs[2].on.pid, 1)
			}, server("s", kind{Eras: "modern"}))
		})
	}
}
