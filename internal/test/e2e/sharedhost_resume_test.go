//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// install puts a copy of mcpherd in place as a package does: by renaming, and with
// a fixed date. The padding makes it another build.
func (d *desk) install(padding int) {
	d.t.Helper()
	d.binary = d.Path("mcpherd")
	const script = `cp "$1" new && truncate -s "+$2" new && touch -d 1985-10-26 new && mv new mcpherd`
	if outcome := d.Run("sh", "-c", script, "sh", testkit.Binary(d.t), fmt.Sprint(padding)); outcome.Status != 0 {
		d.t.Fatal(outcome.Stderr)
	}
}

func TestSessionOutlivesItsHost(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*desk, testkit.Process){
		"death": func(d *desk, host testkit.Process) { deliver(d.t, syscall.SIGKILL, host) },
		"TERM":  func(d *desk, host testkit.Process) { deliver(d.t, syscall.SIGTERM, host) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			s := d.server("s")
			d.configure(s)
			legacy := d.connect("s")
			legacy.ToolNames()
			legacy.Result(mcp.SetLevel, `{"level":"warning"}`)
			legacy.Result(mcp.Subscribe, `{"uri":"test://greeting"}`)
			modern := d.StartCommand(d.connectCommand("project", "s"))
			modern.UseModern("{}")
			listen := modern.Begin(mcp.Listen, `{"notifications":{"toolsListChanged":true}}`)
			modern.AwaitMethod(mcp.Acknowledged)
			old, server := d.sharedHost(), serverOf(t, legacy, "info")
			calls := map[*testkit.Peer]rawjson.Value{legacy: legacy.BeginTool("wait", ""), modern: modern.BeginTool("wait", "")}
			s.AwaitReceived(mcp.CallTool, 3)

			end(d, old)
			for client, id := range calls {
				wantError(t, client.AwaitResponse(id), "unknown")
			}
			awaitGone(t, old, server)
			s.AwaitReceived(mcp.Subscribe, 2) // The client did not have to speak first.
			wantEqual(t, "the word of it", restartReason(legacy.CallTool("echo", "{}")), "host_restart")
			modern.CallTool("echo", "{}")
			wantEqual(t, "calls that ran", len(s.Received(mcp.CallTool)), 5)
			wantEqual(t, "hosts", len(d.hostsOnDemand()), 1)
			wantNothingUnasked(t, legacy.Client)
			wantNothingUnasked(t, modern.Client)

			testkit.Eventually(t, "the log level", func() bool { return legacy.Info("info").LogLevel == "warning" })
			legacy.CallTool("notify", `{"updated":"test://greeting"}`)
			legacy.AwaitMethod("notifications/resources/updated")
			legacy.CallTool("notify", `{"add_tool":"new","list":"tools"}`)
			wantEqual(t, "the listen", string(modern.AwaitMethod(mcp.Tools.Changed()).Params.Get(mcp.Meta, mcp.MetaSubscription)), string(listen))
		})
	}
}

func TestEveryCallIsAnsweredOnceAndRunAtMostOnceWhileHostsDie(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	for round := range 4 {
		client.CallTool("info", "")
		host := d.sharedHost()
		ids := make([]rawjson.Value, 100)
		for i := range ids {
			if i == 10+20*round {
				deliver(t, syscall.SIGKILL, host)
			}
			ids[i] = client.BeginTool("echo", fmt.Sprintf(`{"is":[%d,%d]}`, round, i))
		}
		for _, id := range ids {
			client.AwaitResponse(id)
		}
		awaitGone(t, host)
		testkit.Eventually(t, "another host", func() bool { return d.status().Host.Clients == 1 })
	}
	client.CallTool("info", "")
	wantNothingUnasked(t, client.Client)
	ran := map[string]bool{}
	for _, call := range s.Received(mcp.CallTool) {
		is := string(call.Params.Get("arguments", "is"))
		if ran[is] && is != "" {
			t.Errorf("the call %s ran twice", is)
		}
		ran[is] = true
	}
}

func TestAnswerToADeadHostIsNotTakenForAnother(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	client := d.StartCommand(d.connectCommand("project", "s"))
	client.Initialize(`{"elicitation":{}}`)
	call := client.BeginTool("elicit", "")
	stale := client.AwaitMethod(mcp.Elicit)
	deliver(t, syscall.SIGKILL, d.sharedHost())
	wantError(t, client.AwaitResponse(call), "unknown")
	wantEqual(t, "the withdrawn question", string(client.AwaitMethod(mcp.Cancelled).Params.Get("requestId")), string(stale.ID))

	call = client.BeginTool("elicit", "")
	fresh := client.AwaitMethod(mcp.Elicit)
	client.Send(string(jsonrpc.Response(stale.ID, rawjson.Value(`{"action":"accept"}`)).Raw))
	client.Send(string(jsonrpc.Response(fresh.ID, rawjson.Value(`{"action":"decline"}`)).Raw))
	wantEqual(t, "the answer", testkit.Text(client.AwaitResponse(call).Result), `{"action":"decline"}`)
}

func TestStoppedHostStaysAwayUntilARequest(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	client.CallTool("echo", "{}")
	wantPhrases(t, d.must("stop"), "Stopped the shared host")
	wantEqual(t, "servers", len(s.processes()), 0)
	client.CallTool("echo", "{}")
	wantEqual(t, "starts", s.Count(testserver.Started), 2)

	// The end of connect shows that it has dealt with the notification.
	d.must("stop")
	client.Notify(mcp.RootsChanged, "")
	client.CloseStdin()
	client.Wait()
	wantPhrases(t, d.must("stop"), "No shared host")
}

func TestListsThatDifferInTheNextHostAreAnnounced(t *testing.T) {
	d := newDesk(t)
	kept := d.server("kept", "-tools", "echo")
	d.configure(kept, d.server("dropped", "-tools", "echo"))
	legacy, modern := d.connect(""), d.StartCommand(d.connectCommand("project", ""))
	modern.UseModern("{}")
	modern.Begin(mcp.Listen, `{"notifications":{"toolsListChanged":true}}`)
	modern.AwaitMethod(mcp.Acknowledged)
	clients := []*testkit.Peer{legacy, modern}
	for _, client := range clients {
		wantEqual(t, "the tools", slices.Contains(client.ToolNames(), "dropped__echo"), true)
	}

	d.must("stop")
	d.configure(kept)
	for _, client := range clients {
		client.CallTool("kept__echo", "{}")
		client.AwaitMethod(mcp.Tools.Changed())
		wantEqual(t, "the tools", fmt.Sprint(client.ToolNames()), "[kept__echo]")
	}
}

func TestSessionWaitsOutAHostThatCannotStart(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	d.must("stop")
	d.WriteConfig("sever {}")
	wantError(t, client.TryTool("echo", "{}"), "could not start", "sever")
	d.configure(s)
	client.CallTool("echo", "{}")
}
