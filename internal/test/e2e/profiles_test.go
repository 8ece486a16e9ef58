//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

const reviewProfile = `
profile "review" {
  servers = ["a"]
  tools {
    exclude   = ["*delete*"]
    read_only = true
  }
}`

func profiledServers(f *fixture) (a, b *server) {
	return f.server("a", "-tools", "info,put,undelete", "-read-only", "info,undelete"), f.server("b", "-tools", "info", "-read-only", "info")
}

func wantTools(t *testing.T, client *testkit.Peer, want string) {
	t.Helper()
	wantEqual(t, "the tools", strings.Join(client.ToolNames(), " "), want)
}

func TestAProfileBindsListsAndCallsAndSharesProcesses(t *testing.T) {
	d := newDesk(t)
	a, b := profiledServers(d.fixture)
	d.WriteConfig(blocksOf(a, b) + reviewProfile)

	// Nothing is in the catalogue yet, and the client does not list first.
	single := d.connect("--profile review a")
	for _, tool := range []string{"put", "undelete", "unlisted"} {
		wantCode(t, single.TryTool(tool, `{}`), jsonrpc.CodeInvalidParams)
	}
	combined, free := d.connect("--profile review"), d.connect("")
	wantTools(t, single, "info")
	wantTools(t, combined, "a__info")
	wantTools(t, free, "a__info a__put a__undelete b__info")
	wantTools(t, d.connect("--profile read-only"), "a__info a__undelete b__info")
	for _, tool := range []string{"a__put", "a__undelete", "b__info"} {
		wantCode(t, combined.TryTool(tool, `{}`), jsonrpc.CodeInvalidParams)
	}
	wantEqual(t, "calls that reached a server", len(a.Received("tools/call"))+len(b.Received("tools/call")), 0)
	wantEqual(t, "the process", single.Info("info").PID, free.Info("a__info").PID)
	shown := d.must("tools", "--profile", "review")
	wantEqual(t, "which tools are shown", [2]bool{strings.Contains(shown, "info"), strings.Contains(shown, "undelete")}, [2]bool{true, false})
	d.refuses([]string{"connect", "--profile", "review", "b"}, `the profile "review" has ["a"]`)
	d.refuses([]string{"connect", "--profile", "nonesuch"}, "unknown profile", `"review"`)

	starts := a.Count(testserver.Started)
	d.WriteConfig(blocksOf(a, b) + `profile "review" { servers = ["a"] }`)
	d.must("reload")
	combined.AwaitMethod("notifications/tools/list_changed")
	single.CallTool("put", `{}`)
	wantEqual(t, "starts", a.Count(testserver.Started), starts)

	// A profile that is gone must not come to mean everything.
	d.configure(a, b)
	d.must("reload")
	wantTools(t, combined, "")
	wantCode(t, single.TryTool("put", `{}`), jsonrpc.CodeInvalidParams)
}

func TestARouteChoosesAProfile(t *testing.T) {
	f := newFixture(t)
	free := f.site(blocksOf(profiledServers(f)) + reviewProfile)
	under := func(profile string) *site {
		narrowed := *free
		narrowed.url += "profiles/" + profile + "/"
		return &narrowed
	}
	wantPhrases(t, free.call("a__put", `{"x":1}`), "200", `"result"`)
	wantPhrases(t, under("review").call("a__info", `{}`), "200", `"result"`)
	wantPhrases(t, under("review").call("a__put", `{}`), "Unknown tool")
	wantPhrases(t, under("other").call("a__info", `{}`), "404", "unknown profile")
	wantPhrases(t, under("").call("a__put", `{}`), "404")
}
