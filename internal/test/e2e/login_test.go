package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/remote/oauth/oauthtest"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// guardedServer has the tools "read" and "write", each of which takes the scope
// of its name. Anyone may make the handshake, but a list takes "read".
func guardedServer(t *testing.T) *oauthtest.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "guarded", Version: "1"}, nil)
	for _, name := range []string{"read", "write"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
			return &sdk.CallToolResult{}, struct{}{}, nil
		})
	}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	return oauthtest.New(t, handler, func(r *http.Request) string {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if msg := jsonrpc.Split(body); msg.Method != "tools/list" {
			return msg.Params.Get("name").Text()
		}
		return "read"
	})
}

// loginByPasting logs in as over SSH.
func (f *fixture) loginByPasting(name string) {
	f.t.Helper()
	login := f.Start("/bin/sh", "-c", `exec "$0" login --no-browser "$1" >&2`, testkit.Binary(f.t), name)
	var address string
	testkit.Eventually(f.t, "the login's address", func() bool {
		address = regexp.MustCompile(`http\S+/authorize\S+\n`).FindString(login.Stderr())
		return address != ""
	})
	login.Send("http://127.0.0.1/callback?code=1&state=stale")
	login.Send(" " + oauthtest.User{TB: f.t}.Redirect(strings.TrimSpace(address)) + "\r")
	if status := login.Wait(); status != 0 {
		f.t.Fatalf("the login ended with %d: %s", status, login.Stderr())
	}
	wantTold(f.t, login.Stderr(), "not the answer to this login")
}

func wantTold(t *testing.T, got, phrase string) {
	t.Helper()
	if !strings.Contains(got, phrase) || strings.Contains(got, oauthtest.Secret) {
		t.Errorf("got %q, want %q and no secret", got, phrase)
	}
}

func newLoginFixture(t *testing.T) (*fixture, *oauthtest.Server) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	server := guardedServer(t)
	return newFixture(t), server
}

func TestARunningHostFollowsLoginsAndLogouts(t *testing.T) {
	f, server := newLoginFixture(t)
	address := server.URL + "/mcp"
	host := f.start("run", "--log-level", "debug", "--url", address+"?key="+oauthtest.Secret)
	refuses := func(tool, need string) {
		t.Helper()
		wantTold(t, string(host.TryTool(tool, "{}").Raw), need+"; run `mcpherd login "+address+"`")
	}
	host.Initialize("{}")
	wantTold(t, string(host.Call("tools/list", "").Error), "mcpherd login")
	f.loginByPasting(address)
	host.CallTool("read", "{}")

	refuses("write", "more scopes")
	f.loginByPasting(address)
	server.Expire()
	host.CallTool("write", "{}")
	host.CallTool("read", "{}")
	wantEqual(t, "the grants", server.Grants(), "authorization_code authorization_code refresh_token")

	wantTold(t, f.Run(testkit.Binary(t), "logout", address).Stdout, "Logged out of "+address)
	refuses("read", "needs a login")
	wantTold(t, f.Run(testkit.Binary(t), "logout", address).Stdout, "There was no login")
	wantTold(t, host.Stderr(), "")
}

func TestLoginProbesAConfiguredServerAndOpensTheBrowser(t *testing.T) {
	f, server := newLoginFixture(t)
	f.WriteConfig(fmt.Sprintf("server \"tracker\" {\n transport \"http\" {\n url = %q\n oauth {\n client_id = \"ours\"\n client_secret = %q\n redirect_port = 0\n }\n }\n}\n",
		server.URL+"/mcp", oauthtest.Secret))
	server.Override("/register", http.NotFound)
	browser := f.Write("my browser", "#!/bin/sh\nprintf '%s\\n' \"$@\" >\"$0.url\"\n")
	if err := os.Chmod(browser, 0o700); err != nil {
		t.Fatal(err)
	}

	for _, name := range []string{"tracker", server.URL + "/mcp"} {
		cmd := f.Command("/bin/sh", "-c", `exec "$0" login "$1" >&2`, testkit.Binary(t), name)
		cmd.Env = append(cmd.Env, "BROWSER="+browser)
		login := f.StartCommand(cmd)
		var opened []byte
		testkit.Eventually(t, "the browser", func() bool {
			opened, _ = os.ReadFile(browser + ".url")
			return strings.HasSuffix(string(opened), "\n")
		})
		wantTold(t, string(opened), "client_id=ours&")
		oauthtest.User{TB: t}.Visit(strings.TrimSpace(string(opened)))
		wantEqual(t, "the login's status", login.Wait(), 0)
		wantEqual(t, "a call's status", f.Run(testkit.Binary(t), "call", "tracker", "read").Status, 0)

		wantTold(t, f.Run(testkit.Binary(t), "logout", "tracker").Stdout, "Logged out")
		f.Write("my browser.url", "")
	}
	refused := f.Run(testkit.Binary(t), "call", "tracker", "read")
	wantTold(t, refused.Stdout+refused.Stderr, "run `mcpherd login tracker`")
}
