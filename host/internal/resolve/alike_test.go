package resolve

import (
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func TestClientsWhoAreAlikeShareASpecUntilMoreIsKnownOfTheServer(t *testing.T) {
	servers := &Servers{Catalog: catalog.Open(t.TempDir())}
	server := &Server{Server: config.Server{Label: "s", Scope: config.ScopeWorkspace, Transport: config.Stdio{Command: "s"}}}
	resolve := func(session uint64, capabilities, dir string) *Spec {
		return servers.Resolve(server, Client{Session: session, Dir: dir, Hello: mcp.Client{Revision: mcp.LatestLegacy, Capabilities: rawjson.Value(capabilities)}})
	}
	first := resolve(1, "{}", "")
	if resolve(2, "{}", "") != first {
		t.Error("a second client got a spec of its own")
	}
	for name, other := range map[string]*Spec{"no session": resolve(0, "{}", ""), "roots": resolve(3, `{"roots":{}}`, ""), "a folder": resolve(4, "{}", "/work")} {
		if other == first {
			t.Errorf("a client with %s shares the spec", name)
		}
	}
	if err := first.Record.Learn(func(traits *catalog.Traits) { traits.Uses |= mcp.Roots }); err != nil {
		t.Fatal(err)
	}
	if !resolve(5, "{}", "").AsksForRoots() {
		t.Error("a later client got the spec from before the server asked for roots")
	}
}
