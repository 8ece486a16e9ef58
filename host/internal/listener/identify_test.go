package listener_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/host/internal/listener"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func byHeaders(r *http.Request) (gateway.Client, error) {
	if r.Header.Get("User") == "" {
		return gateway.Client{}, errors.New("who are you?")
	}
	return gateway.Client{Identity: r.Header.Get("User"), Dir: r.Header.Get("Dir"), Profile: r.Header.Get("Profile"), Server: r.Header.Get("Server")}, nil
}

func TestASessionIsOnlyItsOwners(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{})
	r.handler.Identify = byHeaders
	if body := r.want(http.StatusForbidden, "POST /mcp", initialize).Body.String(); !strings.Contains(body, "who are you?") {
		t.Errorf("got %s", body)
	}
	session := mcp.HeaderSession + ": " + r.want(http.StatusOK, "POST /mcp", initialize, "User: ann").Header().Get(mcp.HeaderSession)
	r.want(http.StatusNotFound, "POST /mcp", ping, session, "User: bob")
	r.want(http.StatusNotFound, "DELETE /mcp", "", session, "User: bob")
	r.want(http.StatusNotFound, "GET /mcp", "", session, "User: bob")
	r.want(http.StatusNotFound, "POST /mcp", ping, session, "User: ann", "Dir: /elsewhere")
	r.want(http.StatusOK, "POST /mcp", ping, session, "User: ann")
}

func TestAPathCannotWidenWhatAClientIsHeldTo(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{})
	r.handler.Identify = byHeaders
	r.want(http.StatusForbidden, "POST /profiles/wide/mcp", initialize, "User: ann", "Profile: narrow")
	r.want(http.StatusForbidden, "POST /mcp/s", initialize, "User: ann", "Server: other")
	r.want(http.StatusNotFound, "POST /mcp", initialize, "User: ann", "Profile: unknown")
}

func TestModernClientsSessionsExpireOnlyIfTheProgramTellsThemApart(t *testing.T) {
	for _, identified := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, config.Listener{}, listener.Limits{Sessions: 2})
			if identified {
				r.handler.Identify = byHeaders
			}
			for _, user := range []string{"ann", "bob", "cy", "ann"} {
				r.want(http.StatusOK, "POST /mcp", modern(mcp.Discover, ""), modernHeaders(mcp.Discover, "User: "+user)...)
				time.Sleep(time.Second)
			}
			clients := func() int { return r.gateway.Pool.Status(r.gateway.Servers().All)[0].Clients }
			before := clients()
			time.Sleep(time.Hour)
			if got, want := [2]int{before, clients()}, map[bool][2]int{false: {1, 1}, true: {2, 0}}[identified]; got != want {
				t.Errorf("identified is %t: the server had %d clients and then %d, want %v", identified, got[0], got[1], want)
			}
		})
	}
}
