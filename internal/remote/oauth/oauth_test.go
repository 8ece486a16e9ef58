package oauth

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/remote/oauth/oauthtest"
)

const metadataPath = "/.well-known/oauth-authorization-server"

// A rig is a server that has just refused us.
type rig struct {
	*oauthtest.Server
	t   *testing.T
	dir string
}

func newRig(t *testing.T) rig {
	r := rig{oauthtest.New(t, nil, nil), t, t.TempDir()}
	if err := r.client("{}").Remember(t.Context(), logins.Challenge{MetadataURL: r.URL + "/resource"}); err != nil {
		t.Fatal(err)
	}
	return r
}

func clientFor(t *testing.T, dir, address, oauth string) *Client {
	server, err := remote.Parse(fmt.Appendf(nil, `{"url":%q,"headers":{"X-Key":"key"},"oauth":%s}`, address, oauth), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return New(server, dir)
}

func (r rig) client(oauth string) *Client { return clientFor(r.t, r.dir, r.URL+"/mcp", oauth) }

func (r rig) id() string { return logins.CurrentID(r.dir, []byte(`{"url":"`+r.URL+`/mcp"}`)) }

func (r rig) login() (token string) {
	r.t.Helper()
	c := r.client("{}")
	if err := c.Login(r.t.Context(), oauthtest.User{TB: r.t}); err != nil {
		r.t.Fatal(err)
	}
	record, _ := c.file.Read()
	return record.Login.Access
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), oauthtest.Secret) {
		t.Errorf("got %v, want %q and no secret", err, want)
	}
}

func TestManyClientsRefreshOnce(t *testing.T) {
	r := newRig(t)
	stale, id := r.login(), r.id()
	tokens := make([]string, 8)
	var group sync.WaitGroup
	for i := range tokens {
		c := r.client("{}")
		group.Go(func() { tokens[i], _ = c.Replace(t.Context(), stale, logins.Challenge{}) })
	}
	group.Wait()
	if tokens = slices.Compact(tokens); len(tokens) != 1 || tokens[0] == "" || tokens[0] == stale || r.Grants() != "authorization_code refresh_token" {
		t.Errorf("got the tokens %q through %s", tokens, r.Grants())
	}
	if id == "" || r.id() != id {
		t.Errorf("a refresh changed the login's id from %q to %q", id, r.id())
	}
	if r.login(); r.id() == id {
		t.Error("a new login kept the id")
	}
}

func TestOnlyADeadGrantEndsALogin(t *testing.T) {
	r := newRig(t)
	r.SetLifetime(-1)
	stale, c := r.login(), r.client("{}")
	for _, outage := range []http.HandlerFunc{
		oauthtest.JSON(503, `{"error":"invalid_grant"}`), oauthtest.JSON(429, ""), oauthtest.JSON(200, "<html>"),
		oauthtest.JSON(400, `{"error":"temporarily_unavailable"}`), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		r.Override("/token", outage)
		_, err := c.Token(t.Context())
		wantError(t, err, r.URL+"/token")
	}
	r.Override("/token", nil)
	r.SetLifetime(3600)
	fresh, err := c.Token(t.Context())
	if err != nil || fresh == stale || fresh == "" {
		t.Fatalf("after the outage: %q, %v", fresh, err)
	}

	r.Revoke()
	if _, err := c.Replace(t.Context(), fresh, logins.Challenge{}); !errors.Is(err, ErrNeedsLogin) {
		t.Errorf("got %v for a revoked grant", err)
	}
	if token, err := c.Token(t.Context()); token != "" || err != nil {
		t.Errorf("a revoked grant left %q, %v", token, err)
	}
}

func TestATokenIsBoundToItsServerAndIssuer(t *testing.T) {
	r := newRig(t)
	token := r.login()
	for c, want := range map[*Client]string{
		clientFor(t, r.dir, "HTTP"+r.URL[4:]+"/mcp#top", "{}"): token,
		r.client(`{"issuer":"` + r.URL + `/"}`):                token,
		clientFor(t, r.dir, r.URL+"/other", "{}"):              "",
		clientFor(t, r.dir, r.URL+"/mcp?tenant=2", "{}"):       "",
		r.client(`{"issuer":"` + r.URL + `/other"}`):           "",
		r.client(`{"client_id":"other"}`):                      "",
	} {
		if got, err := c.Token(t.Context()); got != want || err != nil {
			t.Errorf("%s with %+v: got %q, %v", c.server.URL, c.settings, got, err)
		}
	}
}

func TestAConfiguredClientStaysWithItsIssuer(t *testing.T) {
	r, other := newRig(t), newRig(t)
	r.login()
	r.Override("/resource", oauthtest.JSON(200, fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q]}`, r.URL, other.URL)))
	wantError(t, r.client(`{"client_id":"client"}`).Login(t.Context(), nil), "client_id belongs to "+r.URL)
	wantError(t, r.client(`{"issuer":"`+r.URL+`"}`).Login(t.Context(), nil), "not the issuer")

	other.Override(metadataPath, func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("X-Key") != "" {
			t.Error("the server's header left its origin")
		}
		other.Metadata("registration_endpoint", "")(w, req)
	})
	wantError(t, r.client("{}").Login(t.Context(), nil), "--oauth-client-id")
}

// The nil user shows that no browser is opened.
func TestLoginRefusesBadMetadata(t *testing.T) {
	for _, c := range [][3]string{
		{"authorization_endpoint", "file:///bin/sh", "not an https URL"},
		{"authorization_endpoint", "javascript://localhost/%0aalert(1)", "not an https URL"},
		{"authorization_endpoint", "--new-window", "not an https URL"},
		{"token_endpoint", "ftp://127.0.0.1/token", "not an https URL"},
		{"registration_endpoint", "ftp://127.0.0.1/register", "not an https URL"},
		{"issuer", "https://other.invalid/\u009b2J", "another issuer"},
	} {
		r := newRig(t)
		r.Override(metadataPath, r.Metadata(c[0], c[1]))
		wantError(t, r.client("{}").Login(t.Context(), nil), c[2])
	}
	for body, want := range map[string]string{
		`{"resource":"URL/mc"}`:              "another resource",
		`{"resource":"URL"}`:                 "names no authorization server",
		`{"resource":7}`:                     "reading",
		strings.Repeat(" ", maxAnswerSize+1): "over 1 MiB",
	} {
		r := newRig(t)
		r.Override("/resource", oauthtest.JSON(200, strings.ReplaceAll(body, "URL", r.URL)))
		wantError(t, r.client("{}").Login(t.Context(), nil), want)
	}
	r := newRig(t)
	r.Override(metadataPath, oauthtest.JSON(200, fmt.Sprintf(`{"issuer":%[1]q,"token_endpoint":%[1]q,"authorization_endpoint":%[1]q}`, r.URL)))
	wantError(t, r.client("{}").Login(t.Context(), nil), "PKCE")
}

func TestWhereARemoteServerMaySendUs(t *testing.T) {
	c := clientFor(t, t.TempDir(), "https://mcp.invalid/mcp", "{}")
	for address, allowed := range map[string]bool{
		"https://login.invalid/token": true, "http://login.invalid/token": false, "http://localhost.invalid/": false,
		"http://127.0.0.1:1/": false, "https://localhost/": false, "https:///token": false,
	} {
		if _, err := c.checkURL(address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
	if got := inert("https://a.invalid/$(id);`id`?a=b&c=d"); got != "https://a.invalid/%24%28id%29%3B%60id%60?a=b&c=d" {
		t.Errorf("the browser would get %s", got)
	}
}

func TestSecretsFollowNoRedirectAndAreNotEchoed(t *testing.T) {
	r, other := newRig(t), newRig(t)
	c := r.client(`{"grant":"client_credentials","client_id":"client","client_secret":"s3cret-but-wrong"}`)
	wantError(t, c.Login(t.Context(), nil), "invalid_client wrong: ***")

	r.Override("/token", http.RedirectHandler(other.URL+"/token", http.StatusTemporaryRedirect).ServeHTTP)
	wantError(t, c.Login(t.Context(), nil), "307")
	if other.Grants() != "" {
		t.Error("the token request left its origin")
	}
}

func TestAStrayRequestDoesNotEndALogin(t *testing.T) {
	r := &redirect{state: "ours"}
	w := httptest.NewRecorder()
	r.ServeHTTP(w, httptest.NewRequest(http.MethodGet, redirectPath+"?code=1&state=theirs", nil))
	if w.Code != http.StatusBadRequest {
		t.Errorf("got %d", w.Code)
	}
}

func TestTheFile(t *testing.T) {
	r := newRig(t)
	r.login()
	paths, _ := filepath.Glob(filepath.Join(r.dir, "logins", "*.json"))
	if info, err := os.Stat(paths[0]); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
	for content, want := range map[string]string{`{"version":2,"login":[]}`: "newer mcpherd", `{"version":1,"log`: ""} {
		if err := os.WriteFile(paths[0], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		err := r.client("{}").Remember(t.Context(), logins.Challenge{})
		if want != "" {
			wantError(t, err, want)
		} else if err != nil {
			t.Errorf("a damaged file was not replaced: %v", err)
		}
	}
}

func TestChallengeOf(t *testing.T) {
	header := http.Header{"Www-Authenticate": {"Negotiate YWJj==", `Basic realm="a, b", bearer realm="", scope="a  b a", error=insufficient_scope`}}
	got, refused := ChallengeOf(&http.Response{StatusCode: http.StatusForbidden, Header: header})
	if !refused || !slices.Equal(got.Scopes, []string{"a", "b"}) {
		t.Errorf("got %+v, %v", got, refused)
	}
	if _, refused := ChallengeOf(&http.Response{StatusCode: http.StatusForbidden}); refused {
		t.Error("a plain 403 was taken for a challenge")
	}
}
