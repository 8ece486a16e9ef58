package testserver_test

import (
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func start(t *testing.T, args ...string) (*testkit.Peer, *testkit.Journal) {
	t.Helper()
	t.Parallel()
	env := testkit.NewEnv(t)
	journal := env.Journal("server")
	return env.Start(testkit.Server(t), append(args, "-journal", journal.Path)...), journal
}

func expect[T ~string | ~[]byte](t *testing.T, got T, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestLegacySession(t *testing.T) {
	server, journal := start(t, "-roots")
	server.Answer("roots/list", `{"roots":[{"uri":"file:///a"}]}`)
	server.Answer("sampling/createMessage", `{"model":"m"}`)
	expect(t, server.Call("server/discover", "").Error.Get("code"), "-32601")
	expect(t, server.InitializeAs("2024-11-05", `{"roots":{},"sampling":{}}`).Get("protocolVersion").Text(), "2024-11-05")

	const odd = `{"n": 9007199254740993,"s":"\u0041"}`
	expect(t, testkit.Text(server.CallTool("echo", odd)), odd)
	expect(t, journal.AwaitReceived("tools/call", 1).Params.Get("arguments"), odd)
	expect(t, server.TryTool("raw", `{"error":`+odd+`}`).Error, odd)
	expect(t, testkit.Text(server.CallTool("sample", "")), `{"model":"m"}`)
	expect(t, server.TryTool("elicit", "").Error.Get("code"), "-32600")
	journal.Await(testserver.Roots, 1)
	expect(t, server.Info("info").Roots, `[{"uri":"file:///a"}]`)

	server.Result("logging/setLevel", `{"level":"error"}`)
	expect(t, testkit.Text(server.CallTool("log", "")), "not logged")
	server.Result("resources/subscribe", `{"uri":"test://greeting"}`)
	server.CallTool("notify", `{"add_tool":"new","updated":"test://greeting"}`)
	server.AwaitMethod("notifications/tools/list_changed")
	server.AwaitMethod("notifications/resources/updated")
	server.CallTool("new", "")

	server.Begin("initialize", "{}")
	if status := server.Wait(); status != 1 {
		t.Errorf("a second initialize gave status %d", status)
	}
}

func TestModernSession(t *testing.T) {
	server, _ := start(t, "-era", "modern")
	expect(t, server.Call("initialize", "{}").Error.Get("code"), "-32022")
	expect(t, server.Call("tools/list", "").Error.Get("code"), "-32602")
	server.UseModern(`{"elicitation":{}}`)
	expect(t, server.Result("server/discover", "").Get("supportedVersions"), `["2026-07-28"]`)
	expect(t, server.Result("tools/list", "").Get("cacheScope").Text(), "private")
	expect(t, server.Call("ping", "").Error.Get("code"), "-32601")
	expect(t, server.TryTool("sample", "").Error.Get("code"), "-32021")

	asked := server.CallTool("elicit", "")
	expect(t, asked.Get("inputRequests", "question", "method").Text(), "elicitation/create")
	retry := rawjson.Value(`{"name":"elicit","inputResponses":{"question":{"action":"decline"}}}`)
	expect(t, server.Call("tools/call", string(retry)).Error.Get("code"), "-32602")
	done := server.Result("tools/call", string(retry.With("requestState", asked.Get("requestState"))))
	expect(t, done.Get("resultType").Text()+testkit.Text(done), `complete{"action":"decline"}`)

	id := server.Begin("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)
	server.AwaitMethod("notifications/subscriptions/acknowledged")
	server.CallTool("notify", `{"add_tool":"new","list":"prompts"}`)
	changed := server.AwaitMethod("notifications/tools/list_changed")
	expect(t, changed.Params.Get("_meta", "io.modelcontextprotocol/subscriptionId"), string(id))
	if rest := server.Unclaimed(); len(rest) > 0 {
		t.Errorf("not asked for: %s", rest[0].Raw)
	}
}

func TestCallsAreConcurrentAndCancellable(t *testing.T) {
	server, journal := start(t, "-answer-cancelled", "-late-progress")
	server.Initialize("")
	id := server.Begin("tools/call", `{"name":"wait","_meta":{"progressToken":"p"}}`)
	server.AwaitMethod("notifications/progress")
	server.CallTool("echo", "")
	server.Cancel(id)
	journal.Await(testserver.Cancelled, 1)
	server.AwaitResponse(id)
	server.AwaitMethod("notifications/progress")
}

func TestSerialServerAnswersInOrder(t *testing.T) {
	server, _ := start(t, "-serial", "-ids", "string")
	server.Begin("initialize", "{}")
	server.BeginTool("wait", `{"ms":50}`)
	server.Begin("ping", "")
	for _, id := range []string{`"1"`, `"2"`, `"3"`} {
		expect(t, server.Await("an answer", jsonrpc.Message.IsResponse).ID, id)
	}
}

func TestTask(t *testing.T) {
	server, _ := start(t)
	server.Initialize("")
	expect(t, server.Result("tools/call", `{"name":"task","task":{}}`).Get("task", "status").Text(), "working")
	expect(t, server.Result("tasks/cancel", `{"taskId":"task-1"}`).Get("status").Text(), "cancelled")
	server.Result("tools/call", `{"name":"task","task":{},"arguments":{"ms":1}}`)
	expect(t, testkit.Text(server.Result("tasks/result", `{"taskId":"task-2"}`)), "done")
}

func TestPagesAndFailingLists(t *testing.T) {
	server, _ := start(t, "-tools", "a", "-generate", "2", "-page", "2", "-on", "prompts/list=error")
	server.Initialize("")
	if names := server.ToolNames(); !slices.Equal(names, []string{"a", "tool_0", "tool_1"}) {
		t.Errorf("listed %v", names)
	}
	expect(t, server.Call("prompts/list", "").Error.Get("code"), "-32603")
}

func TestBigResultsAreValidAndOfTheSizeAskedFor(t *testing.T) {
	server, _ := start(t)
	server.Initialize("")
	for _, arguments := range []string{`{"bytes":100000}`, `{"bytes":100000,"escaped":true,"id_last":true}`} {
		if size := len(server.CallTool("big", arguments)); size < 100_000 || size > 100_100 {
			t.Errorf("%s gave %d bytes", arguments, size)
		}
	}
}
