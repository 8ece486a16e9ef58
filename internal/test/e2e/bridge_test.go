package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const allInput = `{"sampling":{},"elicitation":{},"roots":{}}`

// An input is something that a tool of the test server asks its client for.
type input struct{ tool, method, params, answer string }

func inputs() []input {
	return []input{
		{"sample", mcp.Sample, `{"messages":[],"maxTokens":9007199254740993}`, `{"role":"assistant","model":"m","content":{"type":"text","text":"Hi"}}`},
		{"elicit", mcp.Elicit, `{"message":"Sure?","requestedSchema":{"type":"object"}}`, `{"action":"accept","content":{"n":1.0}}`},
		{"roots", mcp.ListRoots, `{}`, rootsResult("file:///project")},
	}
}

func TestEveryRevisionMeetsEveryOther(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		servers := []*server{f.server(mcp.Modern, "-era", "modern")}
		for _, revision := range mcp.Revisions()[1:] {
			servers = append(servers, f.server(revision, "-revision", revision))
		}
		h := f.hub(servers...)
		for _, s := range servers {
			for _, revision := range mcp.Revisions() {
				pair, client, modern := revision+" to "+s.name, enter(h, s.name), revision == mcp.Modern
				if modern {
					identity := client.modern("{}").Result(mcp.Discover, "")
					wantEqual(t, pair+": the name", identity.Get(mcp.Meta, mcp.MetaServerInfo, "name").Text(), s.name)
				} else {
					identity := client.InitializeAs(revision, "")
					wantEqual(t, pair+": the name", identity.Get("serverInfo", "name").Text(), s.name)
					wantEqual(t, pair+": the agreed revision", identity.Get("protocolVersion").Text(), min(revision, s.name))
				}
				wantEqual(t, pair+": the server's revision", client.Info("info").Revision, s.name)
				for _, result := range []rawjson.Value{client.Result("tools/list", ""), client.Result(mcp.ReadResource, `{"uri":"test://greeting"}`)} {
					for _, member := range []string{"resultType", "ttlMs", "cacheScope"} {
						wantEqual(t, pair+": has "+member, result.Get(member).Exists(), modern)
					}
				}
				if modern {
					wantCode(t, client.Call(mcp.ReadResource, `{"uri":"test://none"}`), jsonrpc.CodeInvalidParams)
				}
			}
		}
	})
}

func TestOlderClientsGetNewerContentAsText(t *testing.T) {
	f := newFixture(t)
	h := f.hub(f.server("s"))
	for revision, types := range map[string]string{"2024-11-05": "text text", "2025-03-26": "audio text", "2025-06-18": "audio resource_link"} {
		client := h.stdio("s")
		client.InitializeAs(revision, "")
		result := client.CallTool("raw", `{"result":{"content":[{"type":"audio","mimeType":"audio/wav","data":""},{"type":"resource_link","uri":"x://y","name":"y"}]}}`)
		wantEqual(t, revision, membersOf(result.Get("content"), "type"), types)
	}
}

func TestUnknownRevisionsAreNegotiatedOrRefused(t *testing.T) {
	f := newFixture(t)
	h := f.hub(f.server("s"))
	wantEqual(t, "the offer", h.stdio("").InitializeAs("2031-01-01", "").Get("protocolVersion").Text(), mcp.LatestLegacy)
	refusal := h.stdio("").modern("{}").Call(mcp.Discover, `{"_meta":{"`+mcp.MetaRevision+`":"2031-01-01"}}`)
	wantCode(t, refusal, mcp.CodeUnsupportedRevision)
	wantEqual(t, "what is supported", string(refusal.Error.Get("data", "supported")), string(rawjson.Strings(mcp.Revisions())))
	wantCode(t, h.stdio("").Call("tools/list", ""), jsonrpc.CodeInvalidParams)
}

func TestLegacyClientGivesAModernServerItsInput(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		h := f.hub(f.server("s", "-era", "modern"))
		client := enter(h, "s").legacy(allInput)
		for _, in := range inputs() {
			id := client.BeginTool(in.tool, `{"params":`+in.params+`}`)
			question := client.AwaitMethod(in.method)
			wantEqual(t, in.method, string(question.Params), in.params)
			client.respond(question, in.answer)
			wantEqual(t, "what the server was told", testkit.Text(client.AwaitResponse(id).Result), in.answer)
		}

		id := client.BeginTool("elicit", "")
		client.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-1,"message":"not now"}}`, client.AwaitMethod(mcp.Elicit).ID))
		wantError(t, client.AwaitResponse(id), "not now")

		id = client.BeginTool("elicit", "")
		question := client.AwaitMethod(mcp.Elicit)
		client.Cancel(id)
		wantEqual(t, "the withdrawn question", string(client.AwaitMethod(mcp.Cancelled).Params.Get("requestId")), string(question.ID))
	})
}

func TestModernClientGivesAnyServerItsInput(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		client := enter(f.hub(f.server("legacy"), f.server("modern", "-era", "modern")), "").modern(`{"sampling":{},"elicitation":{}}`)
		for _, prefix := range []string{"legacy__", "modern__"} {
			for _, in := range inputs()[:2] {
				arguments := `{"params":` + in.params + `}`
				asked := client.CallTool(prefix+in.tool, arguments)
				wantEqual(t, "the result", asked.Get("resultType").Text(), "input_required")
				for _, question := range asked.Get("inputRequests").Members() {
					wantEqual(t, "the question", string(question), fmt.Sprintf(`{"method":%q,"params":%s}`, in.method, in.params))
				}
				result := client.AwaitResponse(client.retryWith(prefix+in.tool, arguments, asked, in.answer)).Result
				wantEqual(t, "what the server was told", testkit.Text(result), in.answer)
			}
		}
	})
}

func TestRequestStateIsGoodOnceAndForItsOwnClient(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	h := f.hub(s)
	client, other := h.stdio("s").modern(`{"elicitation":{}}`), h.stdio("s").modern(`{"elicitation":{}}`)
	asked := client.CallTool("elicit", "")
	retry := func(g guest) jsonrpc.Message {
		return g.AwaitResponse(g.retryWith("elicit", "{}", asked, `{"action":"cancel"}`))
	}
	wantCode(t, retry(other), jsonrpc.CodeInvalidParams)
	wantEqual(t, "the result", testkit.Text(retry(client).Result), `{"action":"cancel"}`)
	wantCode(t, retry(client), jsonrpc.CodeInvalidParams)
	wantEqual(t, "calls that were run", len(s.Received(mcp.CallTool)), 1)
}

func TestAnswerReachesTheServerThoughTheCallThatCarriedItHasEnded(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL = "max_concurrent_calls = 2"
	client := f.hub(s).stdio("s").modern(`{"elicitation":{}}`)
	carrier, asker := client.BeginTool("wait", `{"file":"done"}`), client.BeginTool("elicit", "")
	asked := client.AwaitResponse(carrier).Result
	f.Write("home/done", "")
	client.CallTool("echo", "") // It gets its turn once the carrier has ended.

	retry := client.retryWith("wait", `{"file":"done"}`, asked, `{"action":"accept"}`)
	wantEqual(t, "the carrier's result", testkit.Text(client.AwaitResponse(retry).Result), "done")
	wantEqual(t, "the asker's result", testkit.Text(client.AwaitResponse(asker).Result), `{"action":"accept"}`)
}

func TestModernClientThatNeverReturnsFreesTheServer(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.serverHCL = lifecycle(`idle_timeout = "50ms"`)
	client := f.hub(s).stdio("s").modern(`{"elicitation":{}}`)
	client.CallTool("elicit", "")
	client.leave()
	wantError(t, s.AwaitReceived("", 1), "did not answer")
	testkit.Eventually(t, "the idle stop", func() bool { return len(s.processes()) == 0 })
}

func TestModernClientsRootsReachALegacyServer(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"session, at once", "session, late", "workspace, at once", "workspace, late"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			scope, when, _ := strings.Cut(name, ", ")
			s := f.server("s", "-roots", "-roots-delay", "5ms")
			s.serverHCL = fmt.Sprintf("scope = %q", scope)
			// The first host finds the catalogue empty, and the second does not.
			for _, catalogued := range []bool{false, true} {
				h := f.hub(s)
				client := h.stdio("s").modern(allInput)
				client.Result(mcp.Discover, "")
				client.ToolNames()
				if when == "late" && !catalogued {
					wantError(t, s.AwaitReceived("", 1), "roots")
				}
				asked := client.CallTool("info", "")
				result := client.AwaitResponse(client.retryWith("info", "{}", asked, rootsResult("file:///project"))).Result
				wantEqual(t, "the roots at the first call", string(result.Get("structuredContent", "roots")), `[{"uri":"file:///project"}]`)
				wantEqual(t, "the roots that it asks for", testkit.Text(client.CallTool("roots", "")), rootsResult("file:///project"))
				wantEqual(t, "word of a restart", string(result.Get(mcp.Meta, "mcpherd/recycled")), "")
				_ = h.Close()
			}
		})
	}
}

func TestTasksAreNotOfferedAcrossEras(t *testing.T) {
	f := newFixture(t)
	h := f.hub(f.server("s"))
	wantEqual(t, "to a legacy client", h.stdio("s").Initialize("").Get("capabilities", "tasks").Exists(), true)
	wantEqual(t, "to a modern client", h.stdio("s").modern("{}").Result(mcp.Discover, "").Get("capabilities", "tasks").Exists(), false)
}
