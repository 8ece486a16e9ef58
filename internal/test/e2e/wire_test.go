package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func TestUntidyOutputIsUnderstood(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"-noise -banner Welcome!", "-framing crlf", "-framing crcrlf", "-framing content-length", "-encoding bom", "-ids string", "-ids float",
	} {
		t.Run(flags, func(t *testing.T) {
			f := newFixture(t)
			client := f.hub(f.server("s", strings.Fields(flags)...)).stdio("s").legacy("")
			for range 3 {
				wantEqual(t, "the echo", testkit.Text(client.CallTool("echo", `{"a":"é"}`)), `{"a":"é"}`)
			}
			client.wantSilence(t)
		})
	}
}

func TestStrayOutputGoesToTheServersLog(t *testing.T) {
	f := newFixture(t)
	f.hub(f.server("s", "-banner", "Welcome!")).stdio("s").legacy("")
	log, _ := os.ReadFile(state.LogPath(f.StateDir, "s"))
	wantEqual(t, "the banner is logged", strings.Contains(string(log), "Welcome!"), true)
}

func TestServerInLatin1IsStillServed(t *testing.T) {
	f := newFixture(t)
	client := f.hub(f.server("s", "-encoding", "latin1")).stdio("s").legacy("")
	wantEqual(t, "the echo begins", strings.HasPrefix(testkit.Text(client.CallTool("echo", `{"a":"café"}`)), `{"a":"caf`), true)
}

func TestTwentyMegabytesAreCarried(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		client := enter(f.hub(f.server("s")), "s").legacy("")
		result := client.CallTool("big", `{"bytes":20000000,"id_last":true}`)
		want := `{"content":[{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("QUJD", 5_000_000) + `"}]}`
		wantEqual(t, "the result is whole", string(result) == want, true)
	})
}

func TestResultOverTheLimitFailsOnlyItsCall(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL = `max_message_size = "1MiB"`
	client := f.hub(s).stdio("s").legacy("")
	for _, arguments := range []string{`{"bytes":3000000}`, `{"bytes":3000000,"id_last":true,"escaped":true}`} {
		wantError(t, client.TryTool("big", arguments), "max_message_size")
		client.CallTool("echo", "")
	}
	wantError(t, client.TryTool("echo", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`), "max_message_size", "not sent")
	wantEqual(t, "starts", s.Count(testserver.Started), 1)

	wantError(t, client.TryTool("big", `{"bytes":3000000,"unended":true}`), "max_message_size")
	client.CallTool("echo", "")
}

func TestFloodOfStderrBlocksNothingAndIsCapped(t *testing.T) {
	f := newFixture(t)
	cmd := f.Command(testkit.Binary(t), append([]string{"run", "--name", "s", "--"}, f.server("s", "-stderr-flood", "1000000").command...)...)
	unread, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unread.Close() })
	defer stderr.Close()
	cmd.Stderr = stderr
	client := f.StartCommand(cmd)
	client.Initialize("")
	for range 5 {
		client.CallTool("echo", "")
	}
	wantError(t, client.TryTool("crash", `{"stderr":"\nthe last words"}`), "the last words")
	if info, err := os.Stat(state.LogPath(f.StateDir, "s")); err != nil || info.Size() > 1<<20 {
		t.Errorf("the log is missing or over its cap: %v, %v", info, err)
	}
}

func TestEachIDComesBackAsItWasSent(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		s := f.server("s")
		client := enter(f.hub(s), "s").legacy("")
		for _, id := range []string{`0`, `-1`, `""`, `"0"`, `"\u0041"`, `9007199254740993`, `1e2`, `123456789012345678901234567890`} {
			client.Send(`{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"echo"}}`)
			client.AwaitResponse(rawjson.Value(id))
		}
		for _, call := range s.Received(mcp.CallTool) {
			if id, ok := call.ID.Int(); !ok || id < 1 || id > 100 {
				t.Errorf("the server was sent the id %s", call.ID)
			}
		}
	})
}

func TestWhatAStrictClientWouldRejectIsDropped(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-answer-notifications", "-answer-cancelled", "-late-progress")
	client := f.hub(s).stdio("s").legacy("")
	client.Result(mcp.CallTool, `{"name":"echo","_meta":{"progressToken":1}}`)
	id := client.BeginTool("wait", "")
	s.AwaitReceived(mcp.CallTool, 2)
	client.Cancel(id)
	s.Await(testserver.Cancelled, 1)
	client.CallTool("wait", `{"ms":50}`)
	client.wantSilence(t)
}

func TestServerThatAProbeKillsIsProbedOnlyOnce(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"exit", "mute"} {
		t.Run(fault, func(t *testing.T) {
			f := newFixture(t)
			s := f.server("s", "-on", "server/discover="+fault)
			s.serverHCL = `connect_timeout = "9s"`
			for range 2 {
				h := f.hub(s)
				client := h.stdio("s").modern("{}")
				client.Result(mcp.Discover, "")
				client.CallTool("echo", "")
				_ = h.Close()
			}
			wantEqual(t, "probes", len(s.Received(mcp.Discover)), 1)
		})
	}
}

func TestEraIsRememberedUntilItFails(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-flag-file", f.Write("flags", "-era\nmodern\n"))
	revision := func() string {
		h := f.hub(s)
		defer h.Close()
		return h.stdio("s").legacy("").Info("info").Revision
	}
	wantEqual(t, "the first start", revision(), mcp.Modern)
	wantEqual(t, "the second start", revision(), mcp.Modern)
	wantEqual(t, "tries of initialize", len(s.Received(mcp.Initialize)), 1)

	f.Write("flags", "-on\nserver/discover=exit\n")
	wantEqual(t, "after a downgrade", revision(), mcp.LatestLegacy)
}

func TestServerThatRefusesPingsIsAlive(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-on", "ping=error")
	s.serverHCL = `keepalive_interval = "5s"`
	client := f.hub(s).stdio("s").legacy("")
	pid := client.Info("info").PID
	s.AwaitReceived(mcp.Ping, 1)
	client.CallTool("wait", `{"ms":100}`)
	wantEqual(t, "the server", client.Info("info").PID, pid)
}

func TestEveryPageIsReadAndTheWalkEnds(t *testing.T) {
	t.Parallel()
	for _, paging := range []string{"honest", "endless", "loop", "empty"} {
		t.Run(paging, func(t *testing.T) {
			f := newFixture(t)
			client := f.hub(f.server("s", "-tools", "echo", "-generate", "249", "-page", "7", "-paging", paging)).stdio("s").legacy("")
			wantEqual(t, "tools", len(client.ToolNames()), 250)
			wantCode(t, client.Call("tools/list", `{"cursor":"7"}`), jsonrpc.CodeInvalidParams)
		})
	}
}

func TestListThatFailsIsEmptyAndTheToolsStay(t *testing.T) {
	f := newFixture(t)
	client := f.hub(f.server("s", "-tools", "echo", "-on", "prompts/list=error", "-on", "resources/list=bad-result")).stdio("s").legacy("")
	wantEqual(t, "the prompts", string(client.Result("prompts/list", "").Get("prompts")), "[]")
	wantEqual(t, "the resources", string(client.Result("resources/list", "").Get("resources")), "[]")
	wantEqual(t, "the tools", fmt.Sprint(client.ToolNames()), "[echo]")
}

func TestUnknownMembersAndLargeIntegersArriveUnchanged(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		const odd = `{"max":18446744073709551615,"odd":9007199254740993,"f":1.0,"e":1E400,"s":"\u003c\/>","z":null}`
		const result, failure = `{"x-new":` + odd + `,"content":[{"type":"future","v":` + odd + `}]}`, `{"code":7,"message":"m","data":` + odd + `,"x":1}`
		s := f.server("s")
		client := enter(f.hub(s), "").legacy("")
		rest := `"x-new":` + odd + `,"_meta":{"x/y":` + odd + `},"arguments":{"result":` + result + `}}`
		wantEqual(t, "the result", string(client.Result(mcp.CallTool, `{"name":"s__raw",`+rest)), result)
		wantEqual(t, "the request", string(s.Received(mcp.CallTool)[0].Params), `{"name":"raw",`+rest)
		wantEqual(t, "the error", string(client.TryTool("s__raw", `{"error":`+failure+`}`).Error), failure)
	})
}

func TestCallAfterACrashIsServed(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		s := f.server("s")
		client := enter(f.hub(s), "s").legacy("")
		wantError(t, client.TryTool("crash", ""), "outcome is unknown")
		client.CallTool("echo", "")
		wantEqual(t, "calls that were run", len(s.Received(mcp.CallTool)), 2)
	})
}

func TestBadLinesAreRefusedAndTheSessionGoesOn(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	client := f.hub(s).stdio("s").legacy("")
	call := func(params string) string {
		return `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":` + params + `}`
	}
	for _, c := range []struct {
		line, id string
		code     int64
	}{
		{`{"jsonrpc":`, `null`, jsonrpc.CodeParseError},
		{call(`{"name":"echo"}`) + call(`{"name":"echo"}`), `null`, jsonrpc.CodeParseError},
		{`7`, `null`, jsonrpc.CodeInvalidRequest},
		{`[]`, `null`, jsonrpc.CodeInvalidRequest},
		{`[` + strings.Repeat("1,", 1000) + `1]`, `null`, jsonrpc.CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, `null`, jsonrpc.CodeInvalidRequest},
		{`{"id":"x","method":"ping"}`, `"x"`, jsonrpc.CodeInvalidRequest},
		{call(`{"name":"echo","arguments":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`), `"x"`, jsonrpc.CodeInvalidRequest},
		{call(`{"name":"echo","name":"crash"}`), `"x"`, jsonrpc.CodeInvalidRequest},
		{call(`{"name":"echo","NAME":"crash"}`), `"x"`, jsonrpc.CodeInvalidRequest},
		{call(`{"name":7}`), `"x"`, jsonrpc.CodeInvalidParams},
		{`{"jsonrpc":"2.0","id":"x","method":"completion/complete","params":{"ref":{"type":"ref/prompt","name":"a","name":"b"}}}`, `"x"`, jsonrpc.CodeInvalidRequest},
	} {
		client.Send(c.line)
		wantCode(t, client.AwaitResponse(rawjson.Value(c.id)), c.code)
	}
	client.Send(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"crash"}}`)
	client.CallTool("echo", "")
	wantEqual(t, "calls that reached the server", len(s.Received(mcp.CallTool)), 1)
}

func TestBatchIsAnsweredAsOne(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		client := enter(f.hub(f.server("s")), "s")
		client.InitializeAs("2025-03-26", "")
		client.Send(`[{"jsonrpc":"2.0","method":"notifications/x"}]`)
		client.Send(`[{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"wait","arguments":{"ms":10}}},` +
			`{"jsonrpc":"2.0","method":"notifications/x"},{"jsonrpc":"2.0","id":"b","method":"ping"},7]`)
		codes := map[string]int64{}
		for answer := range client.Await("an array", func(m jsonrpc.Message) bool { return m.Raw.IsArray() }).Raw.Elements() {
			codes[string(answer.Get("id"))] = jsonrpc.Code(jsonrpc.Split(answer).Err())
		}
		wantEqual(t, "the answers", fmt.Sprint(codes), `map["a":0 "b":0 null:-32600]`)
		client.wantSilence(t)
	})
}
