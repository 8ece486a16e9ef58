//go:build interop

package interop

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

const greeting = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`

var npx = []string{"npx", "-y", "demo-mcp"}

func TestPackageStartsAsItsLauncherWouldStartIt(t *testing.T) {
	arguments := []string{"--flag", "two words", "$HOME", "", "--", "-y"}
	for _, line := range []string{
		"npx -y demo-mcp", "npx --quiet -p demo-mcp@^1 demo", "npm exec --yes demo-mcp@latest --",
		"pnpm dlx demo-mcp", "uvx demo-mcp", "uv tool run --from demo-mcp==1.0.0 demo-mcp",
	} {
		t.Run(line, func(t *testing.T) {
			s, command := newShop(t), append(strings.Fields(line), arguments...)
			program(t, command[0])
			first, want := s.wantBypassed("1.0.0", command...), s.visit(command...)
			var woken account
			s.offline(func() { woken = s.wantBypassed("1.0.0", command...) })
			for _, got := range []account{first, woken} {
				if got, want := essentials(got), essentials(want); !reflect.DeepEqual(got, want) {
					t.Errorf("got  %+v\nwant %+v", got, want)
				}
			}
		})
	}
}

// essentials leaves out what mcpherd, a shell or the shop adds.
func essentials(a account) account {
	a.Parent, a.bypassed, a.Env = 0, false, maps.Clone(a.Env)
	for _, name := range []string{"MCPHERD_MARKER", "NODE_COMPILE_CACHE", "_", "SHLVL", "npm_config_update_notifier"} {
		delete(a.Env, name)
	}
	return a
}

func TestNpxIsFollowedThroughChanges(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*shop)
		// version and place are those of what runs afterwards.
		version, place string
	}{
		"a new release alone": {func(*shop) {}, "1.0.0", "/_npx/"},
		"an upgrade by npx":   {func(s *shop) { s.do(npx...) }, "2.0.0", "/_npx/"},
		"a project's copy": {func(s *shop) {
			s.Write("project/package.json", "{}")
			s.do("npm", "install", "demo-mcp")
		}, "2.0.0", "/project/node_modules/"},
		"a global copy":    {func(s *shop) { s.do("npm", "install", "--global", "demo-mcp") }, "2.0.0", "/global/bin/"},
		"an emptied cache": {func(s *shop) { s.must(os.RemoveAll(s.Path("home/.npm"))) }, "2.0.0", "/_npx/"},
		"a moved cache":    {func(s *shop) { s.Write("home/.npmrc", "audit=false\ncache=~/moved\n") }, "2.0.0", "/moved/_npx/"},
		"a damaged record": {func(s *shop) { s.must(os.Truncate(s.stateFiles("*.json")[0], 9)) }, "1.0.0", "/_npx/"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.wantBypassed("1.0.0", npx...)
			s.publish("2.0.0")
			test.change(s)
			contains(t, s.wantBypassed(test.version, npx...).Argv[0], test.place)
		})
	}
}

func TestAnotherFolderOrNodeNeedsNoRegistry(t *testing.T) {
	s := newShop(t)
	node, err := os.ReadFile(s.wantBypassed("1.0.0", npx...).Node)
	s.must(err)
	s.offline(func() {
		s.dir = s.Home
		contains(t, s.wantBypassed("1.0.0", npx...).Env["INIT_CWD"], s.Home)

		other := s.Write("other/bin/node", string(node))
		s.must(os.Chmod(other, 0o700))
		s.must(os.Symlink(filepath.Join(program(t, "node"), "../../lib"), s.Path("other/lib")))
		s.vars = append(s.vars, "PATH="+filepath.Dir(other)+":"+os.Getenv("PATH"))
		told := s.wantBypassed("1.0.0", npx...)
		contains(t, told.Node, other)
		contains(t, told.Env["NODE"], other)
	})
}

func TestStatusShowsTheReleaseThatRuns(t *testing.T) {
	s := newShop(t)
	s.WriteConfig(stdioServer("demo", npx, `scope = "session"
		inherit_env = true`))
	t.Cleanup(func() { s.Run(testkit.Binary(t), "stop") })
	s.ask(s.open(testkit.Binary(t), "connect", "demo"))
	contains(t, s.Run(testkit.Binary(t), "status", "--json").Stdout, `"package": "demo-mcp@1.0.0"`)
	contains(t, s.Run(testkit.Binary(t), "status").Stdout, "  demo-mcp@1.0.0\n")
}

func TestServerRunsWhereNpxWouldRunItInAWorkspace(t *testing.T) {
	s := newShop(t)
	s.Write("project/package.json", `{"workspaces":["part"]}`)
	s.Write("project/part/package.json", `{"name":"part","version":"3.0.0"}`)
	s.dir = filepath.Dir(s.Write("project/part/src/README", ""))
	if got, want := essentials(s.wantBypassed("1.0.0", npx...)), essentials(s.visit(npx...)); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestInstallEndsWithItsHost(t *testing.T) {
	for _, transport := range []string{"stdio-watchdog", "stdio-direct"} {
		t.Run(transport, func(t *testing.T) {
			s := newShop(t)
			s.registry.Stall(".tgz")
			host := s.start(viaRun(t, npx, "--transport", transport)...)
			host.Begin("initialize", greeting)
			testkit.Eventually(t, "npx downloads", func() bool { return s.registry.Stalled() > 0 })
			host.Kill()
			s.AwaitNoProcesses()
			s.registry.Stall("")
			s.wantBypassed("1.0.0", npx...)
		})
	}
}

func TestEachPinRunsItsOwnVersion(t *testing.T) {
	s := newShop(t)
	s.publish("2.0.0")
	for _, version := range []string{"1.0.0", "2.0.0", "1.0.0"} {
		s.wantBypassed(version, "npx", "-y", "demo-mcp@"+version)
	}
}

func TestRefreshServesTheNextStartAndSparesTheRunningOne(t *testing.T) {
	for _, line := range []string{"npx -y demo-mcp", "pnpm dlx demo-mcp", "uvx demo-mcp"} {
		t.Run(line, func(t *testing.T) {
			s, command := newShop(t), strings.Fields(line)
			program(t, command[0])
			s.wantBypassed("1.0.0", command...)
			s.publish("2.0.0")
			s.passDay()
			running := s.open(viaRun(t, command)...)
			s.ask(running)
			s.awaitLog(running, "demo-mcp 2.0.0 is installed for the next start")
			contains(t, s.ask(running).Version, "1.0.0")
			s.offline(func() {
				s.wantBypassed("2.0.0", command...)
				s.dir = s.Home
				s.wantBypassed("2.0.0", command...)
			})
			contains(t, s.ask(running).Version, "1.0.0")
		})
	}
}

func TestStalledRefreshHoldsUpNeitherAStartNorAStop(t *testing.T) {
	s := newShop(t)
	s.wantBypassed("1.0.0", npx...)
	s.publish("2.0.0")
	s.passDay()
	s.registry.Stall(".tgz")
	running := s.open(viaRun(t, npx)...)
	s.ask(running)
	testkit.Eventually(t, "the refresh downloads", func() bool { return s.registry.Stalled() > 0 })
	s.wantBypassed("1.0.0", npx...)
	running.CloseStdin()
	running.Wait()
	s.AwaitNoProcesses()
	if left := s.stateFiles("side-*"); len(left) > 0 {
		t.Errorf("half an install is left: %v", left)
	}
	s.offline(func() {
		s.wantBypassed("1.0.0", npx...)
		s.dir = s.Home
		s.wantBypassed("1.0.0", npx...)
	})
}

func TestInstallForAnotherFolderSparesTheRunningCopy(t *testing.T) {
	s := newShop(t)
	running := s.open(viaRun(t, npx)...)
	s.ask(running)
	s.publish("2.0.0")
	s.must(os.RemoveAll(s.Path("home/.npm/_cacache")))
	s.dir = s.Home
	s.wantBypassed("2.0.0", npx...)
	contains(t, s.ask(running).Version, "1.0.0")
}

func TestFirstStartsAtOnceAllRun(t *testing.T) {
	s := newShop(t)
	var peers []*testkit.Peer
	for i := range 4 {
		peers = append(peers, s.start(viaRun(t, slices.Concat(npx, []string{fmt.Sprint(i)}))...))
		peers[i].Begin("initialize", greeting)
	}
	for _, peer := range peers {
		if !s.ask(peer).bypassed {
			t.Errorf("the launcher ran: %s", peer.Stderr())
		}
	}
}

func TestLauncherRunsInAnyDoubt(t *testing.T) {
	for name, test := range map[string]struct {
		flags, command []string
		npmrc, vars    string
	}{
		"by request":              {flags: []string{"--keep-launcher"}, command: npx},
		"an unknown flag":         {command: []string{"npx", "-y", "--prefer-online", "demo-mcp"}},
		"a shell of the user's":   {command: npx, npmrc: "script-shell=/bin/bash"},
		"a start that needs npx":  {command: npx, vars: "NEEDS_LAUNCHER=1"},
		"a program from the PATH": {command: []string{"npx", "-y", "-p", "demo-mcp", "env", "demo"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Write("home/.npmrc", "audit=false\n"+test.npmrc)
			s.vars = append(s.vars, strings.Fields(test.vars)...)
			if test.vars != "" {
				s.start(viaRun(t, test.command)...).Call("initialize", greeting)
			}
			if s.visit(viaRun(t, test.command, test.flags...)...).bypassed {
				t.Error("the launcher was bypassed")
			}
		})
	}
}

func TestCredentialsOfNpmAreNotStored(t *testing.T) {
	s := newShop(t)
	s.Write("home/.npmrc", "audit=false\notp=hunter2\ninit-author-url=http://me:hunter2@127.0.0.1/\n")
	s.vars = append(s.vars, "API_KEY=hunter2")
	contains(t, s.wantBypassed("1.0.0", append(npx, "--token=hunter2")...).Env["API_KEY"], "hunter2")
	record, err := os.ReadFile(s.stateFiles("*.json")[0])
	if s.must(err); strings.Contains(string(record), "hunter2") {
		t.Errorf("a secret is in %s", record)
	}
}

func TestMalwareCheckSeesTheVersion(t *testing.T) {
	s := newShop(t)
	osv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if question, _ := io.ReadAll(r.Body); strings.Contains(string(question), `"version":"1.0.0"`) {
			fmt.Fprint(w, `{}`)
		} else {
			fmt.Fprint(w, `{"vulns":[{"id":"MAL-2026-1"}]}`)
		}
	}))
	defer osv.Close()
	s.vars = append(s.vars, "MCPHERD_OSV_URL="+osv.URL)
	checked := viaRun(t, npx, "--malware-check")
	contains(t, s.visit(checked...).Version, "1.0.0")

	s.publish("2.0.0")
	s.passDay()
	running := s.open(checked...)
	s.ask(running)
	s.awaitLog(running, "stays at 1.0.0: malware_check refused the start: OSV lists the npm package demo-mcp 2.0.0")

	s.do(npx...)
	contains(t, s.open(checked...).TryTool("tell", "{}").Raw, "demo-mcp 2.0.0 as malicious")
}
