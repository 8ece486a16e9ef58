package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/remote/oauth/oauthtest"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestLoginTakesTheURLThatAMessageShows(t *testing.T) {
	f, server := newLoginFixture(t)
	path := "/mcp/" + oauthtest.Secret
	server.Override(path, func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/mcp"
		server.Config.Handler.ServeHTTP(w, r)
	})
	host := f.start("run", "--log-level", "debug", "--url", server.URL+path)
	host.Initialize("{}")
	shown := server.URL + "/mcp/..."
	wantTold(t, string(host.Call("tools/list", "").Error), "run `mcpherd login "+shown+"`")
	f.loginByPasting(shown)
	host.CallTool("read", "{}")

	wantTold(t, f.Run(testkit.Binary(t), "login", "--list", "--json").Stdout, `"state": "active"`)
	logout := f.Run(testkit.Binary(t), "logout", shown)
	wantTold(t, logout.Stdout, "Logged out of "+shown)
	wantTold(t, logout.Stderr, "not revoked: "+server.URL+" offers no revocation")
	wantTold(t, host.Stderr(), "")
}

func TestAKeyInAURLReachesNoErrorStatusOrLog(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "nothing at "+r.RequestURI, http.StatusBadGateway)
	}))
	defer server.Close()
	f.WriteConfig(fmt.Sprintf("server \"keyed\" {\n transport \"http\" {\n url = \"%s/s/%s/mcp?key=%[2]s-too\"\n }\n}\n", server.URL, oauthtest.Secret))
	host := f.start("serve", "--stdio", "--log-level", "debug")
	host.Initialize("{}")
	told := []string{string(host.Call("tools/list", "").Raw), string(host.TryTool("keyed__work", "{}").Raw), host.Stderr()}
	for _, command := range []string{"tools", "login keyed", "doctor", "logs keyed", "logout keyed"} {
		outcome := f.Run(testkit.Binary(t), strings.Fields(command)...)
		told = append(told, outcome.Stdout, outcome.Stderr)
	}
	wantTold(t, strings.Join(told, "\n"), "/s/.../mcp answered 502 Bad Gateway")
}
