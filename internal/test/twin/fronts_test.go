//go:build interop

package twin

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	serverName = "s"
	shortIdle  = "250ms"
)

// A front is a way to reach a server.
type front struct {
	// via is "direct", "run", "connect" or "http".
	via      string
	combined bool
	scope    string
}

func (f front) String() string {
	if f.via == "run" {
		return f.via
	}
	return f.via + map[bool]string{true: "-all-", false: "-one-"}[f.combined] + f.scope
}

// hasRoots is false where one client's roots would become everyone's. The server is then offered none.
func (f front) hasRoots(p pairing) bool {
	return f.scope != "global" && (!f.anonymous(p) || p.modernServer)
}

func (f front) anonymous(p pairing) bool { return f.via == "http" && p.modernClient }

func allFronts(modern bool) []front {
	fronts := []front{{via: "run", scope: "session"}, {"http", true, "workspace"}}
	for _, scope := range []string{"session", "workspace", "global"} {
		fronts = append(fronts, front{"connect", false, scope}, front{"connect", true, scope})
		if !modern || scope != "session" { // A modern HTTP client has no session.
			fronts = append(fronts, front{"http", false, scope})
		}
	}
	return fronts
}

// reach starts what it takes, and returns a session that has yet to open.
func (f front) reach(t *testing.T, p pairing) *session {
	env, idle, protocol := testkit.NewEnv(t), "1h", cmp.Or(p.protocol, "auto")
	s := &session{t: t, modern: p.modernClient, bridged: p.bridged(), rest: func() {}, capabilities: rawjson.Value(capabilities)}
	s.anonymous = f.anonymous(p)
	if f.hasRoots(p) {
		s.capabilities = s.capabilities.With("roots", rawjson.Value(`{"listChanged":true}`))
	}
	if p.rests && f.via != "direct" {
		idle = shortIdle
		s.rest = func() {
			testkit.Eventually(t, "the idle stop", func() bool {
				return !slices.ContainsFunc(env.Processes(), func(process testkit.Process) bool { return slices.Equal(process.Args(), p.command) })
			})
		}
	}
	path := []string{serverName}
	if f.combined {
		s.prefix, path = serverName+"__", nil
	}
	env.WriteConfig(fmt.Sprintf(`
listener { auth = "none" }
server %q {
  scope    = %q
  protocol = %q
  lifecycle { idle_timeout = %q }
  transport "stdio-watchdog" {
    command = %q
    args    = %s
  }
}`, serverName, f.scope, protocol, idle, p.command[0], rawjson.Strings(p.command[1:])))

	switch binary := testkit.Binary(t); f.via {
	case "direct":
		s.modern, s.Client = p.modernServer, env.Start(p.command[0], p.command[1:]...).Client
	case "run":
		s.Client = env.Start(binary, append([]string{"run", "--protocol", protocol, "--idle-timeout", idle, "--"}, p.command...)...).Client
	case "connect":
		t.Cleanup(func() { env.Run(binary, "stop") })
		s.Client = env.Start(binary, append([]string{"connect"}, path...)...).Client
	case "http":
		host := env.Start(binary, "serve", "--listen", "127.0.0.1:0", "--drain-timeout", "1ms")
		t.Cleanup(func() { _ = host.Process.Signal(os.Interrupt) }) // If it is gone, the session has failed.
		logged := regexp.MustCompile(`listening: url=(\S+)\s`)
		testkit.Eventually(t, "the host listens", func() bool { return logged.MatchString(host.Stderr()) })
		url := logged.FindStringSubmatch(host.Stderr())[1]
		if !f.combined {
			url += "/" + serverName
		}
		s.Client, _ = testkit.NewHTTPClient(t, url)
	}
	return s
}
