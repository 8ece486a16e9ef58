package doctor

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

var (
	local   = config.Stdio{Command: "server"}
	browser = config.Stdio{Command: "npx", Args: []string{"@playwright/mcp"}}
	remote  = config.HTTP{URL: "https://mcp.example.com/mcp"}
)

func TestRemedyFitsTheFailure(t *testing.T) {
	failed := errors.New("it failed")
	needsLogin := fmt.Errorf("starting: %w", &shared.Failure{Kind: shared.NeedsLogin})
	for _, test := range []struct {
		server config.Server
		err    error
		want   string
	}{
		{config.Server{Transport: local, Unusable: failed}, failed, "Set the variable"},
		{config.Server{Label: "tracker", Transport: remote}, needsLogin, `mcpherd login "tracker"`},
		{config.Server{Transport: remote}, failed, "url and headers"},
		{config.Server{Label: "files", Transport: local}, failed, `mcpherd logs "files"`},
	} {
		if got := (serverCheck{cfg: &config.Config{}}).remedyFor(test.server, host.Client{}, test.err); !strings.Contains(got, test.want) {
			t.Errorf("got %q, want %q in it", got, test.want)
		}
	}
}

func TestAdviceSparesWhatIsMeant(t *testing.T) {
	idles := config.Lifecycle{IdleTimeout: time.Minute}
	for name, test := range map[string]struct {
		server config.Server
		want   string
	}{
		"shared browser":  {config.Server{Transport: browser, Lifecycle: idles}, `scope = "session"`},
		"private browser": {config.Server{Transport: browser, Lifecycle: idles, Scope: config.ScopeSession}, ""},
		"no idle limit":   {config.Server{Transport: local}, "idle_timeout"},
		"eager":           {config.Server{Transport: local, Eager: true}, ""},
		"remote":          {config.Server{Transport: remote}, ""},
	} {
		switch got := advise("server", test.server.WithDefaults(), host.Client{}); {
		case test.want == "" && len(got) > 0:
			t.Errorf("%s: got %+v, want no advice", name, got)
		case test.want != "" && (len(got) != 1 || !strings.Contains(got[0].Remedy, test.want)):
			t.Errorf("%s: got %+v, want one remedy with %q", name, got, test.want)
		}
	}
}
