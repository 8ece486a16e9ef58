package http

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
	"github.com/mcpherd/mcpherd/internal/remote/oauth/oauthtest"
	"github.com/mcpherd/mcpherd/shared"
)

func TestTheStandaloneStreamReopensAfterALogin(t *testing.T) {
	var locked atomic.Bool
	server := oauthtest.New(t, withSession(func(w http.ResponseWriter, r *http.Request, _ string) {
		if r.Method == http.MethodGet {
			replyEvents(w, "data: %s\n\n", note)
			<-r.Context().Done()
		} else {
			w.WriteHeader(http.StatusAccepted)
		}
	}), func(r *http.Request) string {
		if r.Method == http.MethodGet || locked.Load() {
			return "read"
		}
		return ""
	})
	dir, settings := t.TempDir(), `{"url":"`+server.URL+`/mcp"}`
	parsed, _ := remote.Parse([]byte(settings), io.Discard)
	defer parsed.Pool.CloseIdleConnections()
	defer http.DefaultClient.CloseIdleConnections()

	p := connectWith(t, dir, settings)
	p.openSession()
	p.send(initialized)
	p.expectFailure(p.send(ping), shared.Failure{Message: "without a response"}) // It waited for the GET.
	locked.Store(true)
	p.expectFailure(p.send(ping), shared.Failure{Kind: shared.NeedsLogin, Message: "run `mcpherd login 'my server'`", NotRun: true})

	if err := oauth.New(parsed, dir).Login(t.Context(), oauthtest.User{TB: t}); err != nil {
		t.Fatal(err)
	}
	p.send(note)
	p.expect(0, note)
}

func TestClientCredentialsNeedNoLogin(t *testing.T) {
	server := oauthtest.New(t, oauthtest.JSON(http.StatusOK, pong), func(r *http.Request) string { return r.Header.Get("Scope") })
	p := connectWith(t, t.TempDir(), `{"url":"`+server.URL+`/mcp","oauth":{"grant":"client_credentials","client_id":"c","client_secret":"s3cret\n"}}`)
	for _, scope := range []string{"read", "write", "read"} {
		p.expect(p.send(ping, "Scope", scope), pong)
	}
	server.Expire()
	p.expect(p.send(ping, "Scope", "write"), pong)
	if got := server.Grants(); got != "client_credentials client_credentials client_credentials" {
		t.Errorf("got the grants %q, want one at first, one for the scope and one after the expiry", got)
	}
}

func TestAnAuthorizationHeaderTurnsOAuthOff(t *testing.T) {
	server := oauthtest.New(t, nil, func(*http.Request) string { return "read" })
	p := connectWith(t, t.TempDir(), `{"url":"`+server.URL+`/mcp","headers":{"authorization":"Bearer old"}}`)
	p.expectFailure(p.send(ping), shared.Failure{Kind: shared.NeedsLogin, Message: "check the headers setting", NotRun: true})
}

// That is what env("TOKEN", "") gives. It must not displace the client's secret.
func TestAnEmptyAuthorizationHeaderCountsAsNone(t *testing.T) {
	server := oauthtest.New(t, oauthtest.JSON(http.StatusOK, pong), func(r *http.Request) string { return r.Header.Get("Scope") })
	p := connectWith(t, t.TempDir(), `{"url":"`+server.URL+`/mcp","headers":{"Authorization":""},
		"oauth":{"grant":"client_credentials","client_id":"c","client_secret":"s3cret"}}`)
	p.expect(p.send(ping, "Scope", "read"), pong)
}
