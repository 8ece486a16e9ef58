package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func TestScopeDecidesWhoShares(t *testing.T) {
	t.Parallel()
	for scope, starts := range map[string]int{"global": 1, "workspace": 2, "session": 3} {
		t.Run(scope, func(t *testing.T) {
			f := newFixture(t)
			s := f.server("s")
			s.serverHCL = fmt.Sprintf("scope = %q", scope)
			h := f.hub(s)
			for _, project := range []string{"a", "a", "b"} {
				dir := filepath.Dir(f.Write(project+"/README", ""))
				cwd := h.stdioAs(host.Client{Server: "s", Dir: dir}).legacy("").Info("info").Cwd
				if scope == "global" {
					dir = f.Home
				}
				wantEqual(t, "the server's directory", cwd, dir)
			}
			wantEqual(t, "starts", s.Count(testserver.Started), starts)
			wantEqual(t, "handshakes", len(s.Received(mcp.Initialize)), starts)
		})
	}
}

func TestSecondInitializeNeverReachesTheServer(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	client := f.hub(s).stdio("s").legacy("")
	wantEqual(t, "the server", client.Info("info").PID, client.legacy("").Info("info").PID)
	wantEqual(t, "handshakes", len(s.Received(mcp.Initialize)), 1)
}

func TestOneProjectNeverGetsAnothersVariables(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL, s.transportHCL = `scope = "global"`, `pass_env = ["TOKEN"]`
	h := f.hub(s)
	for i, token := range []string{"a", "b", "a"} {
		client := h.stdioAs(host.Client{Server: "s", Env: []string{"TOKEN=" + token, fmt.Sprint("SESSION=", i)}}).legacy("")
		wantEqual(t, "the token", client.Info("info").Env["TOKEN"], token)
	}
	wantEqual(t, "starts", s.Count(testserver.Started), 2)
}

func TestRootsDivideAWorkspace(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		h := f.hub(f.server("s"))
		a, twin, b := enter(h, "s").withRoots("file:///a"), enter(h, "s").withRoots("file:///a"), enter(h, "s").withRoots("file:///b")
		wantEqual(t, "a's roots", testkit.Text(a.CallTool("roots", "")), rootsResult("file:///a"))
		wantEqual(t, "b's roots", testkit.Text(b.CallTool("roots", "")), rootsResult("file:///b"))
		wantEqual(t, "the server of equal roots", twin.Info("info").PID, a.Info("info").PID)

		twin.Answer(mcp.ListRoots, rootsResult("file:///b"))
		twin.Notify(mcp.RootsChanged, "")
		wantEqual(t, "the server after a change", twin.Info("info").PID, b.Info("info").PID)
		wantEqual(t, "a's roots after it", testkit.Text(a.CallTool("roots", "")), rootsResult("file:///a"))
	})
}

func TestLateAnswerDoesNotBringOldRootsBack(t *testing.T) {
	f := newFixture(t)
	client := f.hub(f.server("s", "-roots")).stdio("s").legacy(`{"roots":{"listChanged":true}}`)
	first := client.AwaitMethod(mcp.ListRoots)
	client.Notify(mcp.RootsChanged, "")
	client.respond(client.AwaitMethod(mcp.ListRoots), rootsResult("file:///new"))
	client.respond(first, rootsResult("file:///withdrawn"))
	wantEqual(t, "the roots", testkit.Text(client.CallTool("roots", "")), rootsResult("file:///new"))
}

func TestClientsWithOneIDAndTokenStayApart(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		s := f.server("s")
		h := f.hub(s)
		stays, cancels, leaves := enter(h, "s").legacy(""), enter(h, "s").legacy(""), h.stdio("s").legacy("")
		id := rawjson.String("same")
		for _, client := range []guest{stays, cancels, leaves} {
			client.Send(string(jsonrpc.Request(id, mcp.CallTool, rawjson.Value(`{"name":"wait","arguments":{"file":"done"},"_meta":{"progressToken":"t"}}`)).Raw))
			wantEqual(t, "the progress", string(client.AwaitMethod(mcp.Progress).Params), `{"progressToken":"t","progress":1}`)
		}
		calls := s.Received(mcp.CallTool)
		cancels.Cancel(id)
		wantEqual(t, "the cancelled call", string(s.AwaitReceived(mcp.Cancelled, 1).Params.Get("requestId")), string(calls[1].ID))
		leaves.leave()
		wantEqual(t, "the abandoned call", string(s.AwaitReceived(mcp.Cancelled, 2).Params.Get("requestId")), string(calls[2].ID))

		f.Write("home/done", "")
		wantEqual(t, "the call that stayed", testkit.Text(stays.AwaitResponse(id).Result), "done")
		stays.wantSilence(t)
		cancels.wantSilence(t)
	})
}

func TestAnotherClientsCancelledCallDoesNotFailAQuestion(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	h := f.hub(s)
	busy, asking := h.stdio("s").legacy(`{"elicitation":{}}`), h.stdio("s").legacy(`{"elicitation":{}}`)
	id := busy.BeginTool("wait", "")
	s.AwaitReceived(mcp.CallTool, 1)
	busy.Cancel(id)
	s.Await(testserver.Cancelled, 1)

	asking.Answer(mcp.Elicit, `{"action":"accept"}`)
	wantEqual(t, "the answer", testkit.Text(asking.CallTool("elicit", "")), `{"action":"accept"}`)
	busy.wantSilence(t)
}

func TestClientIsNotAskedWhatItCannotAnswer(t *testing.T) {
	eachEra(t, func(t *testing.T, f *fixture, era string) {
		client := f.hub(f.server("s", "-era", era)).stdio("s").legacy("")
		wantError(t, client.TryTool("sample", ""), "sampling")
		client.wantSilence(t)
	})
}

func TestOneCallAtATimeLeavesNoDoubt(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL = "max_concurrent_calls = 1"
	h := f.hub(s)
	first, second := h.stdio("s").legacy(`{"elicitation":{}}`), h.stdio("s").legacy(`{"elicitation":{}}`)
	firstCall := first.BeginTool("elicit", "")
	question := first.AwaitMethod(mcp.Elicit)
	second.Cancel(second.BeginTool("crash", ""))
	secondCall := second.BeginTool("elicit", "")
	second.wantSilence(t)
	wantEqual(t, "calls at the server", len(s.Received(mcp.CallTool)), 1)

	first.respond(question, `{"action":"accept"}`)
	second.respond(second.AwaitMethod(mcp.Elicit), `{"action":"decline"}`)
	wantEqual(t, "the first answer", testkit.Text(first.AwaitResponse(firstCall).Result), `{"action":"accept"}`)
	wantEqual(t, "the second answer", testkit.Text(second.AwaitResponse(secondCall).Result), `{"action":"decline"}`)
}

func TestSessionScopeOffersItsClientAndEndsWithIt(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL = `scope = "session"`
	const capabilities = `{"experimental":{"x":{}},"sampling":{"tools":{}}}`
	client := f.hub(s).stdio("s").legacy(capabilities)
	wantEqual(t, "the capabilities", string(client.Info("info").Capabilities), capabilities)
	client.leave()
	testkit.Eventually(t, "the server's end", func() bool { return len(s.processes()) == 0 })
}

func TestSessionScopeRefusesModernHTTPClientsByName(t *testing.T) {
	f := newFixture(t)
	browser := f.server("browser")
	browser.serverHCL = `scope = "session"`
	h := f.hub(browser, f.server("other", "-tools", "echo"))
	wantError(t, h.http("browser").modern("{}").Call(mcp.Discover, ""), `"browser"`, `"session"`)
	all := h.http("").modern("{}")
	wantError(t, all.TryTool("browser__echo", ""), `"browser"`, `"session"`)
	wantEqual(t, "the tools", fmt.Sprint(all.ToolNames()), "[other__echo]")
	wantEqual(t, "starts", browser.Count(testserver.Started), 0)
}

func TestEveryCallIsAnsweredWhileClientsAndServersComeAndGo(t *testing.T) {
	eachEra(t, func(t *testing.T, f *fixture, era string) {
		s := f.server("s", "-era", era)
		s.serverHCL = "max_concurrent_calls = 3\n" + lifecycle(`max_lifetime = "50ms"`)
		h := f.hub(s)
		for round := range 10 {
			clients := []guest{h.stdio("").legacy(""), h.stdio("").modern("{}"), h.http("").legacy(""), h.http("").modern("{}")}
			ids := make([][]rawjson.Value, len(clients))
			arguments := func(client, call int) string { return fmt.Sprintf(`{"is":[%d,%d,%d]}`, round, client, call) }
			for call := range 10 {
				for i, client := range clients {
					ids[i] = append(ids[i], client.BeginTool("s__echo", arguments(i, call)))
				}
				clients[0].Cancel(clients[0].BeginTool("s__wait", ""))
			}
			for i, client := range clients {
				for call, id := range ids[i] {
					wantEqual(t, "the echo", testkit.Text(client.AwaitResponse(id).Result), arguments(i, call))
				}
				client.BeginTool("s__wait", `{"ms":5}`)
				client.leave()
			}
		}
	})
}
