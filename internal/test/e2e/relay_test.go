package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// oddJSON makes JSON that would not survive being decoded and encoded again, with
// members that a careless relay would take for its own.
func oddJSON(depth int) *rapid.Generator[string] {
	scalar := rapid.OneOf(
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,3})?`),
		rapid.StringMatching(`"([a-z<>&{}\[\],: é😀\x{2028}]|\\["\\/nrt]|\\u[0-9a-fA-F]{4}){0,12}"`),
		rapid.SampledFrom([]string{"null", "true", "false", `"\"},\"id\":1}"`}),
	)
	if depth == 0 {
		return scalar
	}
	array := rapid.Map(rapid.SliceOfN(oddJSON(depth-1), 0, 3), func(elements []string) string { return "[" + strings.Join(elements, " ,") + "]" })
	return rapid.OneOf(scalar, array, oddObject(depth))
}

func oddObject(depth int) *rapid.Generator[string] {
	name := rapid.SampledFrom([]string{"id", "ID", `\u0069d`, "name", "method", "result", "_meta", "progressToken", "resultType", ""})
	space, value := rapid.SampledFrom([]string{"", "", " ", "\t"}), oddJSON(depth-1)
	member := rapid.Custom(func(t *rapid.T) string {
		return `"` + name.Draw(t, "name") + `"` + space.Draw(t, "space") + ":" + space.Draw(t, "space") + value.Draw(t, "value")
	})
	return rapid.Map(rapid.SliceOfN(member, 0, 4), func(members []string) string { return "{" + strings.Join(members, ",") + "}" })
}

func TestWhatIsRelayedArrivesUnchanged(t *testing.T) {
	eachDoor(t, func(t *testing.T, f *fixture, enter door) {
		old, modern := f.server("old"), f.server("new", "-era", "modern")
		h := f.hub(old, modern)
		h.stdio("").legacy("").ToolNames()
		oldClient, modernClient := enter(h, "").legacy(`{"sampling":{}}`), enter(h, "").modern("{}")
		objects := oddObject(3)
		ids := rapid.StringMatching(`-?[1-9][0-9]{4,24}|"([a-z]|\\u00[2-7][0-9a-f]){0,8}"`)

		for seed := range 60 {
			id, odd := ids.Example(seed), objects.Example(seed)
			if seed%10 == 0 { // A large result takes another path.
				odd = `{"pad":"` + strings.Repeat(`\"}`, 12_000) + `","odd":` + odd + `}`
			}
			same := func(what string, got rawjson.Value, want string) {
				if string(got) != want {
					t.Fatalf("seed %d: %s:\n got %.2000s\nwant %.2000s", seed, what, got, want)
				}
			}

			// To the server and back, in each era. Only id, token and name may differ.
			outcome, value := "result", `{"x":`+odd+` , "content":[]}`
			if seed%3 == 0 {
				outcome, value = "error", `{"code":1,"message":"","data":`+odd+`}`
			}
			request := func(id, token rawjson.Value, name, meta string) string {
				return fmt.Sprintf(`{"x":%s,"params":{"arguments":{%q:%s}, "name":%q,"_meta":{%s"x":%[1]s,"progressToken":%[6]s}},"method":"tools/call","id":%s,"jsonrpc":"2.0"}`,
					odd, outcome, value, name, meta, token, id)
			}
			exchange := func(client guest, s *server, meta string) {
				if err := os.Truncate(s.Path, 0); err != nil { // The journal is read whole each time.
					t.Fatal(err)
				}
				client.Send(request(rawjson.Value(id), rawjson.Value(id), s.name+"__raw", meta))
				same("the answer", client.AwaitResponse(rawjson.Value(id)).Raw, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%q:%s}`, id, outcome, value))
				got := s.Received(mcp.CallTool)[0]
				same("the request", got.Raw, request(got.ID, got.Params.Get(mcp.Meta, mcp.ProgressToken), "raw", meta))
			}
			exchange(oldClient, old, "")
			exchange(modernClient, modern, fmt.Sprintf(`%q:%q,%q:{},`, mcp.MetaRevision, mcp.Modern, mcp.MetaCapabilities))

			// From the server and back: as a request, and across the bridge as input.
			params := `{"x":` + odd + `}`
			for _, tool := range []string{"old__sample", "new__sample"} {
				call := oldClient.BeginTool(tool, `{"params":`+params+`}`)
				question := oldClient.AwaitMethod(mcp.Sample)
				same("the server's request", question.Params, params)
				oldClient.respond(question, odd)
				same("the client's answer", oldClient.AwaitResponse(call).Result.Get("structuredContent"), odd)
			}
			oldClient.CallTool("old__log", `{"data":`+params+`}`)
			same("the notification", oldClient.AwaitMethod(mcp.LogMessage).Params.Get("data"), params)
		}
	})
}

func TestLineBreaksInABodyCannotSplitAMessage(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	client := f.hub(s).http("s").legacy("")
	client.CallTool("echo", "{\"a\":\r\n{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"ping\"}\n}")
	wantEqual(t, "the arguments", string(s.Received(mcp.CallTool)[0].Params.Get("arguments")), `{"a":  {"jsonrpc":"2.0","id":9,"method":"ping"} }`)
}
