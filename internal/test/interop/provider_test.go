//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// stored returns a member of the login of that account.
func (g *guardedServer) stored(account, member string) string {
	g.t.Helper()
	files, _ := filepath.Glob(filepath.Join(g.StateDir, "logins", "*.json"))
	for _, file := range files {
		if record, _ := os.ReadFile(file); rawjson.Value(record).Get("account").Text() == account {
			return rawjson.Value(record).Get("login", member).Text()
		}
	}
	g.t.Fatalf("the account %q has no file", account)
	return ""
}

func (g *guardedServer) configure(oauthByLabel map[string]string) {
	var config strings.Builder
	for label, oauth := range oauthByLabel {
		fmt.Fprintf(&config, "server %q {\n transport \"http\" {\n url = %q\n oauth {\n%s\n }\n }\n}\n", label, g.url, oauth)
	}
	g.WriteConfig(config.String())
}

func TestProviderLoginRefreshAndRevocation(t *testing.T) {
	for name, flags := range map[string][]string{"browser": nil, "device": {"--device"}} {
		t.Run(name, func(t *testing.T) {
			g := newGuardedServer(t)
			contains(t, g.login("alice", append(flags, g.url)...), "Logged in to "+g.url)
			host := g.Start(testkit.Binary(t), "run", "--url", g.url)
			host.Initialize("{}")

			// The provider ends the grant if a refresh token is used twice.
			refreshTokens := map[string]bool{}
			for range 3 {
				contains(t, testkit.Text(host.CallTool("whoami", "{}")), "alice")
				refreshTokens[g.stored("", "refresh_token")] = true
				g.expire()
			}
			if len(refreshTokens) != 3 {
				t.Errorf("three tokens came with %d refresh tokens", len(refreshTokens))
			}

			tokens := []string{g.stored("", "access_token"), g.stored("", "refresh_token")}
			wantActive := func(want bool) {
				t.Helper()
				for i, token := range tokens {
					if g.introspect(token).Active != want {
						t.Errorf("token %d: want active to be %v", i, want)
					}
				}
			}
			wantActive(true)
			if outcome := g.must("logout", g.url); outcome.Stderr != "" {
				t.Error(outcome.Stderr)
			}
			wantActive(false)
			contains(t, host.TryTool("whoami", "{}").Raw, "needs a login")
		})
	}
}

func TestProviderTwoAccountsOnOneURL(t *testing.T) {
	g := newGuardedServer(t)
	g.configure(map[string]string{"home": "", "work": `account = "work"`})
	g.login("alice", "home")
	contains(t, g.login("bob", "work"), `as "work"`)
	host := g.Start(testkit.Binary(t), "serve", "--stdio")
	host.Initialize("{}")
	for range 2 {
		contains(t, testkit.Text(host.CallTool("home__whoami", "{}")), "alice")
		contains(t, testkit.Text(host.CallTool("work__whoami", "{}")), "bob")
		g.expire()
	}
	list := strings.Join(strings.Fields(g.must("login", "--list").Stdout), " ")
	contains(t, list, "home "+g.url+" - active in ")
	contains(t, list, "work "+g.url+" work active in ")

	g.must("logout", "home")
	contains(t, host.TryTool("home__whoami", "{}").Raw, "run `mcpherd login home`")
	contains(t, testkit.Text(host.CallTool("work__whoami", "{}")), "bob")
}

func TestProviderSaysWhyALoginHasEnded(t *testing.T) {
	g := newGuardedServer(t)
	g.configure(map[string]string{"notes": ""})
	g.login("alice", "notes")
	files, _ := filepath.Glob(filepath.Join(g.StateDir, "logins", "*.json"))
	record, _ := os.ReadFile(files[0])
	g.must("logout", "notes")
	if err := os.WriteFile(files[0], record, 0o600); err != nil {
		t.Fatal(err)
	}

	const reason = "/token for a token: the answer was 400 Bad Request: invalid_grant grant request is invalid"
	call := g.Run(testkit.Binary(t), "call", "notes", "whoami")
	contains(t, call.Stdout+call.Stderr, g.issuer+reason)
	contains(t, g.must("login", "--list").Stdout, "needs login")
	contains(t, g.must("login", "--list").Stdout, g.issuer+reason)
}

func TestProviderClientCredentials(t *testing.T) {
	g := newGuardedServer(t)
	g.configure(map[string]string{"notes": "grant = \"client_credentials\"\nclient_id = \"robot\"\nclient_secret = \"a b+c:d\""})
	contains(t, g.must("call", "notes", "whoami").Stdout, "robot")
	token := g.stored("", "access_token")
	if g.must("logout", "notes"); g.introspect(token).Active {
		t.Error("the token outlived the logout")
	}
}
