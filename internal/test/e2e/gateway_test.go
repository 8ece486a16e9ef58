package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// eachEra runs the test for a server of each, in parallel.
func eachEra(t *testing.T, test func(t *testing.T, f *fixture, era string)) {
	t.Parallel()
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era+" server", func(t *testing.T) { test(t, newFixture(t), era) })
	}
}

func TestServersOfBothErasAreOne(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		h := f.hub(
			f.server("a", "-tools", "info", "-resources", "x://a,x://both", "-templates", "x://items/{id}"),
			f.server("b", "-tools", "info", "-resources", "x://b,x://both", "-templates", "x://items/b/{id}", "-era", "modern"))
		for _, client := range []guest{enter(h, "").legacy(""), enter(h, "").modern("{}")} {
			wantEqual(t, "the tools", fmt.Sprint(client.ToolNames()), "[a__info b__info]")
			wantEqual(t, "the prompts", membersOf(client.Result("prompts/list", "").Get("prompts"), "name"), "a__greet b__greet")
			wantEqual(t, "the resources", membersOf(client.Result("resources/list", "").Get("resources"), "uri"), "x://a x://both x://b")
			wantEqual(t, "the templates", membersOf(client.Result("resources/templates/list", "").Get("resourceTemplates"), "uriTemplate"),
				"x://items/{id} x://items/b/{id}")

			complete := func(ref string) string {
				return string(client.Result(mcp.Complete, `{"ref":`+ref+`,"argument":{"name":"n","value":""}}`).Get("completion", "values"))
			}
			for name, template := range map[string]string{"a": "x://items/{id}", "b": "x://items/b/{id}"} {
				wantEqual(t, "who was called", client.Info(name+"__info").Name, name)
				prompt := client.Result(mcp.GetPrompt, `{"name":"`+name+`__greet"}`)
				wantEqual(t, "who greets", strings.Contains(string(prompt), "from "+name), true)
				wantEqual(t, "who completes a prompt", complete(`{"type":"ref/prompt","name":"`+name+`__greet"}`), `["`+name+`"]`)
				wantEqual(t, "who completes a template", complete(`{"type":"ref/resource","uri":"`+template+`"}`), `["`+name+`"]`)
			}
			for uri, name := range map[string]string{"x://b": "b", "x://both": "a", "x://items/7": "a", "x://items/b/7": "b"} {
				wantEqual(t, "the resource", membersOf(client.Result(mcp.ReadResource, `{"uri":"`+uri+`"}`).Get("contents"), "text"), uri+" from "+name)
			}
			wantCode(t, client.TryTool("c__info", ""), jsonrpc.CodeInvalidParams)
			wantCode(t, client.Call("no/such", ""), jsonrpc.CodeMethodNotFound)
		}
		wantEqual(t, "the clash is reported", h.log.says("is also offered by"), true)
	})
}

func TestLongAndClashingNamesReachTheirTools(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("long.", 20)
	first, second := f.server("a", "-tools", "b__c,"+long), f.server("a__b", "-tools", "c")
	client := f.hub(first, second).stdio("").legacy("")
	for _, name := range client.ToolNames() {
		client.CallTool(name, "")
	}
	var called []string
	for _, call := range slices.Concat(first.Received(mcp.CallTool), second.Received(mcp.CallTool)) {
		called = append(called, call.Params.Get("name").Text())
	}
	wantEqual(t, "the calls", fmt.Sprint(called), fmt.Sprint([]string{"b__c", long, "c"}))
}

func TestMalformedToolsAreMendedOnlyInTheCombinedList(t *testing.T) {
	f := newFixture(t)
	h := f.hub(f.server("s", "-tools", "echo", "-malformed"))
	client := h.stdio("").legacy("")
	wantEqual(t, "the tools", fmt.Sprint(client.ToolNames()), "[s__echo s__schema_missing s__schema_null s__schema_untyped]")
	wantError(t, client.TryTool("s__schema_array", ""), "withheld", "inputSchema")
	wantEqual(t, "it is reported", h.log.says("schema_array"), true)
	wantEqual(t, "the server's own list", len(h.stdio("s").legacy("").ToolNames()), 8)
}

func TestListWaitsOnlySoLongAndLatecomersAreAnnounced(t *testing.T) {
	f := newFixture(t)
	missing := f.server("missing")
	missing.command[0] = f.Path("no-such-program")
	client := f.hub(f.server("late", "-tools", "echo", "-start-after", f.Path("go")), missing, f.server("ok", "-tools", "echo")).stdio("").legacy("")
	wantEqual(t, "the first list", fmt.Sprint(client.ToolNames()), "[ok__echo]")
	f.Write("go", "")
	client.AwaitMethod(mcp.Tools.Changed())
	wantEqual(t, "the second list", fmt.Sprint(client.ToolNames()), "[late__echo ok__echo]")
}

func TestLegacyClientsHearOfAChangeOnlyIfThereIsOne(t *testing.T) {
	eachEra(t, func(t *testing.T, f *fixture, era string) {
		s := f.server("s", "-era", era, "-tools", "notify")
		h := f.hub(s)
		old, modern := h.stdio("").legacy(""), h.stdio("").modern("{}")
		old.ToolNames()
		stream := modern.Begin(mcp.Listen, `{"notifications":{"toolsListChanged":true}}`)
		modern.AwaitMethod(mcp.Acknowledged)

		old.CallTool("s__notify", `{"list":"tools"}`)
		s.AwaitReceived("tools/list", 2)
		old.ToolNames()
		old.wantSilence(t)
		modern.AwaitMethod(mcp.Tools.Changed()) // It asked for whatever the server reports.

		old.CallTool("s__notify", `{"add_tool":"new"}`)
		old.AwaitMethod(mcp.Tools.Changed())
		wantEqual(t, "the stream", string(modern.AwaitMethod(mcp.Tools.Changed()).Params.Get(mcp.Meta, mcp.MetaSubscription)), string(stream))
		wantEqual(t, "the tools", fmt.Sprint(modern.ToolNames()), "[s__notify s__new]")
	})
}

func TestSubscriptionsReachOnlySubscribersAndOutliveARestart(t *testing.T) {
	eachEra(t, func(t *testing.T, f *fixture, era string) {
		s := f.server("s", "-era", era)
		h := f.hub(s)
		old, modern, other := h.stdio("").legacy(""), h.http("").modern("{}"), h.stdio("").legacy("")
		old.Result(mcp.Subscribe, `{"uri":"test://greeting"}`)
		modern.Begin(mcp.Listen, `{"notifications":{"resourceSubscriptions":["test://greeting"]}}`)
		modern.AwaitMethod(mcp.Acknowledged)
		update := func(hearers ...guest) {
			other.CallTool("s__notify", `{"updated":"test://greeting"}`)
			for _, client := range hearers {
				wantEqual(t, "the resource", client.AwaitMethod(mcp.ResourceUpdated).Params.Get("uri").Text(), "test://greeting")
			}
		}
		update(old, modern)

		other.TryTool("s__crash", "")
		s.Await(testserver.Started, 2) // Nobody has called: the subscription brings it back.
		update(old, modern)

		old.Result(mcp.Unsubscribe, `{"uri":"test://greeting"}`)
		update(modern)
		old.wantSilence(t)
		other.wantSilence(t)
	})
}

func TestLastSubscriberToLeaveEndsTheSubscription(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL = lifecycle(`idle_timeout = "50ms"`)
	client := f.hub(s).stdio("s").legacy("")
	client.Result(mcp.Subscribe, `{"uri":"test://greeting"}`)
	client.leave()
	testkit.Eventually(t, "the idle stop", func() bool { return len(s.processes()) == 0 })
}

func TestEachClientGetsTheLogsThatItAskedFor(t *testing.T) {
	eachEra(t, func(t *testing.T, f *fixture, era string) {
		h := f.hub(f.server("s", "-era", era))
		quiet, chatty, modern := h.stdio("").legacy(""), h.stdio("").legacy(""), h.stdio("").modern("{}")
		quiet.Result(mcp.SetLevel, `{"level":"error"}`)
		quiet.CallTool("s__log", `{"level":"error"}`)
		quiet.AwaitMethod(mcp.LogMessage)
		chatty.Result(mcp.SetLevel, `{"level":"debug"}`)
		chatty.CallTool("s__log", `{"level":"debug"}`)
		chatty.AwaitMethod(mcp.LogMessage)
		modern.Result(mcp.CallTool, `{"name":"s__log","_meta":{"`+mcp.MetaLogLevel+`":"info"}}`)
		modern.AwaitMethod(mcp.LogMessage)

		quiet.CallTool("s__log", `{"level":"info"}`)
		modern.CallTool("s__log", `{"level":"error"}`)
		for _, client := range []guest{quiet, chatty, modern} {
			client.wantSilence(t)
		}
		wantCode(t, quiet.Call(mcp.SetLevel, `{"level":"loud"}`), jsonrpc.CodeInvalidParams)
	})
}

func TestLogLevelIsSetAgainAfterARestart(t *testing.T) {
	f := newFixture(t)
	client := f.hub(f.server("s")).stdio("s").legacy("")
	client.Result(mcp.SetLevel, `{"level":"warning"}`)
	client.TryTool("crash", "")
	wantEqual(t, "the level", client.Info("info").LogLevel, "warning")
}

func TestTaskBelongsToItsClientAndHoldsItsServer(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL = "max_concurrent_calls = 1\n" + lifecycle(`idle_timeout = "50ms"`)
	h := f.hub(f.server("first", "-tools", "echo"), s)
	owner, other := h.stdio("").legacy(""), h.stdio("s").legacy("")
	created := owner.Result(mcp.CallTool, `{"name":"s__task","arguments":{"file":"done"},"task":{}}`)
	task := fmt.Sprintf(`{"taskId":%s}`, created.Get("task", "taskId"))
	// The gateway forgets this one at once, though the server does not.
	owner.Result(mcp.CallTool, `{"name":"s__task","arguments":{"ms":0},"task":{"ttl":0}}`)

	other.CallTool("wait", `{"ms":100}`)
	wantEqual(t, "another's tasks", string(other.Result(mcp.ListTasks, "").Get("tasks")), "[]")
	for _, method := range []string{"tasks/get", "tasks/result", "tasks/cancel"} {
		wantCode(t, other.Call(method, task), jsonrpc.CodeInvalidParams)
	}
	wantEqual(t, "the status", owner.Result("tasks/get", task).Get("status").Text(), "working")

	f.Write("home/done", "")
	wantEqual(t, "the result", testkit.Text(owner.Result(mcp.TaskResult, task)), "done")
	testkit.Eventually(t, "the idle stop", func() bool { return len(s.processes()) == 0 })
}
