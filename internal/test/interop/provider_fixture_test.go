//go:build interop

package interop

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// A guardedServer is an MCP server that asks oidc-provider about every token. Its
// tool "whoami" names the token's owner.
type guardedServer struct {
	*testkit.Env
	t           *testing.T
	url, issuer string

	seen    sync.Map // every token that came
	refused sync.Map // those that it takes to have expired
}

func newGuardedServer(t *testing.T) *guardedServer {
	t.Parallel()
	local(t, "provider/node_modules/oidc-provider")
	g := &guardedServer{Env: testkit.NewEnv(t), t: t}
	mux := http.NewServeMux()
	web := httptest.NewUnstartedServer(mux)
	t.Cleanup(web.Close)
	origin := "http://" + web.Listener.Addr().String()
	g.url = origin + "/mcp"
	g.issuer = g.Start(program(t, "node"), local(t, "provider/server.js"), g.url).AwaitMethod("listening").Params.Get("issuer").Text()

	server := sdk.NewServer(&sdk.Implementation{Name: "guarded", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "whoami"}, func(_ context.Context, req *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: req.Extra.Header.Get("Owner")}}}, nil, nil
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	mux.HandleFunc("/resource", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, g.url, g.issuer)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		info := g.introspect(token)
		if _, refused := g.refused.Load(token); refused || !info.Active || info.Aud != g.url || info.Scope != "notes" {
			w.Header().Set("WWW-Authenticate", `Bearer scope="notes", resource_metadata="`+origin+`/resource"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		g.seen.Store(token, true)
		r.Header.Set("Owner", cmp.Or(info.Sub, info.ClientID))
		handler.ServeHTTP(w, r)
	})
	web.Start()
	return g
}

type tokenInfo struct {
	Active          bool
	Aud, Scope, Sub string
	ClientID        string `json:"client_id"`
}

func (g *guardedServer) introspect(token string) (info tokenInfo) {
	resp, err := http.PostForm(strings.Replace(g.issuer, "://", "://mcp-server:introspects@", 1)+"/token/introspection", url.Values{"token": {token}})
	if err == nil {
		defer resp.Body.Close()
		_ = json.NewDecoder(resp.Body).Decode(&info) // What is not understood is not active.
	}
	return info
}

// expire refuses every access token so far.
func (g *guardedServer) expire() {
	for token := range g.seen.Range {
		g.refused.Store(token, true)
	}
}

func (g *guardedServer) must(args ...string) testkit.Outcome {
	g.t.Helper()
	outcome := g.Run(testkit.Binary(g.t), args...)
	if outcome.Status != 0 {
		g.t.Fatalf("mcpherd %q: %+v", args, outcome)
	}
	return outcome
}

// login runs the command, and signs in as the user in a browser that has no session.
func (g *guardedServer) login(user string, args ...string) (said string) {
	g.t.Helper()
	login := g.Start("/bin/sh", append([]string{"-c", `exec "$0" login --no-browser "$@" >&2`, testkit.Binary(g.t)}, args...)...)
	var address []string
	testkit.Eventually(g.t, "the login prints an address", func() bool {
		address = regexp.MustCompile(`(?m)^  (http\S+)\n|^mcpherd: .*`).FindStringSubmatch(login.Stderr())
		return address != nil
	})
	if address[1] == "" {
		g.t.Fatal(login.Stderr())
	}
	g.browse(address[1], user)
	if login.Wait() != 0 {
		g.t.Fatal(login.Stderr())
	}
	return login.Stderr()
}

var (
	pageForm  = regexp.MustCompile(`(?s)<form[^>]* action="([^"]*)"(.*?)</form>`)
	formField = regexp.MustCompile(`<input[^>]* name="([^"]*)"(?: value="([^"]*)")?`)
)

// browse submits each page's form until a page has none.
func (g *guardedServer) browse(address, user string) {
	g.t.Helper()
	jar, _ := cookiejar.New(nil)
	browser := http.Client{Jar: jar}
	resp, err := browser.Get(address)
	for range 10 {
		if err != nil {
			g.t.Fatal(err)
		}
		page, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		form := pageForm.FindStringSubmatch(string(page))
		switch {
		case resp.StatusCode != http.StatusOK:
			g.t.Fatalf("%s answered %s: %s", resp.Request.URL, resp.Status, page)
		case form == nil:
			return
		}
		fields := url.Values{}
		for _, field := range formField.FindAllStringSubmatch(form[2], -1) {
			fields.Set(field[1], cmp.Or(html.UnescapeString(field[2]), user))
		}
		action, _ := resp.Request.URL.Parse(html.UnescapeString(form[1]))
		resp, err = browser.PostForm(action.String(), fields)
	}
	g.t.Fatal("the provider's pages do not end")
}
