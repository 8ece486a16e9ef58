package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

func TestToolsPassThrough(t *testing.T) {
	eachFront(t, []string{"-tools", "echo,raw", "-page", "1"}, func(t *testing.T, host front) {
		host.Initialize("")
		wantEqual(t, "the tools", fmt.Sprint(host.ToolNames()), fmt.Sprintf("[%secho %[1]sraw]", host.prefix))
		const arguments = `{"text":"héllo","n":[1,2]}`
		wantEqual(t, "the echo", testkit.Text(host.CallTool(host.prefix+"echo", arguments)), arguments)
		const failure = `{"code":-32042,"message":"no","data":{"why":"because"}}`
		answer := host.TryTool(host.prefix+"raw", `{"error":`+failure+`}`)
		wantEqual(t, "the server's error", string(answer.Raw.Get("error")), failure)
	})
}

func TestResourcesPassThrough(t *testing.T) {
	eachFront(t, nil, func(t *testing.T, host front) {
		host.Initialize("")
		wantEqual(t, "the resources", string(host.Result("resources/list", "").Get("resources")),
			`[{"uri":"test://greeting","name":"test://greeting"}]`)
		wantEqual(t, "the templates", string(host.Result("resources/templates/list", "").Get("resourceTemplates")),
			`[{"uriTemplate":"test://items/{id}","name":"test://items/{id}"}]`)
		for _, uri := range []string{"test://greeting", "test://items/7"} {
			wantEqual(t, "the contents", string(host.Result("resources/read", fmt.Sprintf(`{"uri":%q}`, uri)).Get("contents")),
				fmt.Sprintf(`[{"uri":%q,"text":"%[1]s from one"}]`, uri))
		}
	})
}

func TestPromptsPassThrough(t *testing.T) {
	eachFront(t, nil, func(t *testing.T, host front) {
		host.Initialize("")
		name := host.prefix + "greet"
		wantEqual(t, "the prompts", string(host.Result("prompts/list", "").Get("prompts")),
			fmt.Sprintf(`[{"name":%q,"arguments":[{"name":"name"}]}]`, name))
		prompt := host.Result("prompts/get", fmt.Sprintf(`{"name":%q,"arguments":{"name":"you"}}`, name))
		wantEqual(t, "the prompt", string(prompt.Get("messages")), `[{"role":"user","content":{"type":"text","text":"Hello, you, from one"}}]`)
		completion := host.Result("completion/complete", fmt.Sprintf(`{"ref":{"type":"ref/prompt","name":%q},"argument":{"name":"name","value":"any"}}`, name))
		wantEqual(t, "the completion", string(completion.Get("completion", "values")), `["anyone"]`)
	})
}

func TestNotificationsPassThrough(t *testing.T) {
	eachFront(t, nil, func(t *testing.T, host front) {
		host.Initialize("")
		host.ToolNames()

		host.Result("logging/setLevel", `{"level":"info"}`)
		host.CallTool(host.prefix+"log", `{"level":"error","data":{"disk":"full"}}`)
		wantEqual(t, "the log message", string(host.AwaitMethod("notifications/message").Params.Get("data")), `{"disk":"full"}`)

		host.Result("resources/subscribe", `{"uri":"test://greeting"}`)
		host.CallTool(host.prefix+"notify", `{"updated":"test://greeting"}`)
		wantEqual(t, "the updated resource", host.AwaitMethod("notifications/resources/updated").Params.Get("uri").Text(), "test://greeting")

		host.CallTool(host.prefix+"notify", `{"add_tool":"fresh"}`)
		for !slices.Contains(host.toolsAfterChange(), host.prefix+"fresh") {
			t.Log("an earlier change was announced")
		}
		host.CallTool(host.prefix+"fresh", "")
	})
}

func (h front) toolsAfterChange() []string {
	h.AwaitMethod("notifications/tools/list_changed")
	return h.ToolNames()
}

func TestProgressAndCancellationPassThrough(t *testing.T) {
	eachFront(t, nil, func(t *testing.T, host front) {
		host.Initialize("")
		id := host.Begin("tools/call", fmt.Sprintf(`{"name":"%swait","arguments":{"progress_ms":10},"_meta":{"progressToken":"mine"}}`, host.prefix))
		for step := 1; step <= 3; step++ {
			wantEqual(t, "the progress", string(host.AwaitMethod("notifications/progress").Params), fmt.Sprintf(`{"progressToken":"mine","progress":%d}`, step))
		}

		host.Cancel(id)
		host.server.Await(testserver.Cancelled, 1)
		host.CallTool(host.prefix+"echo", "")
		if slices.ContainsFunc(host.Unclaimed(), jsonrpc.Message.IsResponse) {
			t.Error("the cancelled call was answered")
		}
	})
}

func TestServersRequestsPassThrough(t *testing.T) {
	eachFront(t, nil, func(t *testing.T, host front) {
		const roots = `{"roots":[{"uri":"file:///project"}]}`
		host.Answer("roots/list", roots)
		host.Initialize(`{"sampling":{},"elicitation":{},"roots":{}}`)
		wantEqual(t, "the roots", testkit.Text(host.CallTool(host.prefix+"roots", "")), roots)

		for _, c := range []struct{ tool, method, params, result string }{
			{"sample", "sampling/createMessage", `{"messages":[],"maxTokens":7}`, `{"role":"assistant","model":"m","content":{"type":"text","text":"Hi"}}`},
			{"elicit", "elicitation/create", `{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}`, `{"action":"accept","content":{}}`},
		} {
			id := host.BeginTool(host.prefix+c.tool, `{"params":`+c.params+`}`)
			question := host.AwaitMethod(c.method)
			wantEqual(t, c.method, string(question.Params), c.params)
			host.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, question.ID, c.result))
			wantEqual(t, "what the server was told", testkit.Text(host.AwaitResponse(id).Result), c.result)
		}
	})
}

func TestToolFiltersBindListsAndCalls(t *testing.T) {
	f := newFixture(t)
	s := f.server("files", "-tools", "read_file,read_secret,write_file")
	s.serverHCL = `tools {
		include = ["read_*"]
		exclude = ["*_secret"]
		prefix  = "fs"
	}`
	host := f.serve(s)
	host.Initialize("")

	// A client need not list before it calls.
	for _, name := range []string{"fs__read_secret", "fs__write_file", "files__read_file"} {
		wantError(t, host.TryTool(name, ""), name)
	}
	wantEqual(t, "the tools", fmt.Sprint(host.ToolNames()), "[fs__read_file]")
	host.CallTool("fs__read_file", "")
	wantEqual(t, "calls that reached the server", len(s.Received("tools/call")), 1)
}
