//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// A guardedShop is a shop whose user has no rights, and runs each server in a sandbox.
type guardedShop struct {
	*shop
	binary string
}

func newGuardedShop(t *testing.T) guardedShop {
	s := newShop(t)
	node := program(t, "node")
	if s.Reachable(node) != node {
		t.Skip("node is where only root can run it")
	}
	if out, err := s.Unprivileged(s.Command("unshare", "--map-current-user", "--pid", "--fork", "--mount-proc", "true")).CombinedOutput(); err != nil {
		t.Skipf("this machine denies namespaces: %v: %s", err, out)
	}
	s.Write("home/.npmrc", "registry="+s.registry.URL+"/\n")
	s.vars = append(s.vars, "npm_config_audit=false")
	return guardedShop{s, s.Reachable(testkit.Binary(t))}
}

// stock publishes a package of node_modules with all that it needs, and returns its spec.
func (s guardedShop) stock(name string) string {
	var lock struct {
		Packages map[string]struct {
			Version                        string
			Dependencies, PeerDependencies map[string]string
		}
	}
	text, err := os.ReadFile(local(s.t, "node_modules/.package-lock.json"))
	s.must(err)
	s.must(json.Unmarshal(text, &lock))
	published := map[string]bool{}
	var publish func(from, name string)
	publish = func(from, name string) {
		path := filepath.Join(from, "node_modules", name)
		switch entry, found := lock.Packages[path]; {
		case !found && from != ".":
			publish(filepath.Dir(from), name)
		case found && !published[path]:
			published[path] = true
			s.must(s.registry.Publish(os.DirFS(path)))
			for _, needs := range []map[string]string{entry.Dependencies, entry.PeerDependencies} {
				for dependency := range needs {
					publish(path, dependency)
				}
			}
		}
	}
	publish(".", name)
	return name + "@" + lock.Packages["node_modules/"+name].Version
}

func (s guardedShop) open(flags string, command ...string) *testkit.Peer {
	s.t.Helper()
	cmd := s.Command(s.binary, slices.Concat([]string{"run", "--sandbox", "--connect-timeout", "5m", "--pass-env", "npm_config_audit", "--pass-env", "UV_*"}, strings.Fields(flags), []string{"--"}, command)...)
	cmd.Dir, cmd.Env = s.dir, slices.Concat(s.Vars(), s.vars)
	host := s.StartCommand(s.Unprivileged(cmd))
	// An install may take longer than a test waits for any one thing.
	host.Begin("initialize", object("protocolVersion", quote(legacy), "capabilities", "{}", "clientInfo", `{"name":"test","version":"1"}`))
	for !slices.ContainsFunc(host.Unclaimed(), jsonrpc.Message.IsResponse) && host.Process.Alive() {
		time.Sleep(50 * time.Millisecond)
	}
	host.Notify("notifications/initialized", "")
	return host
}

func (s guardedShop) version(flags string, command ...string) string {
	s.t.Helper()
	host := s.open(flags, command...)
	defer host.Wait()
	defer host.CloseStdin()
	var told account
	s.must(json.Unmarshal([]byte(testkit.Text(host.CallTool("tell", "{}"))), &told))
	return told.Version
}

func TestFilesystemServerInASandbox(t *testing.T) {
	s := newGuardedShop(t)
	key := s.Write("home/.ssh/key", "a secret")
	// The server's own check allows all, and so it is the sandbox that refuses.
	host := s.open("--allow-write .", "npx", "-y", s.stock("@modelcontextprotocol/server-filesystem"), "/")
	path := filepath.Join(s.dir, "note")
	host.CallTool("write_file", object("path", quote(path), "content", quote(note)))
	written, err := os.ReadFile(path)
	s.must(err)
	contains(t, written, note)
	contains(t, host.TryTool("read_text_file", object("path", quote(key))).Result, `"isError":true`)
}

func TestMemoryServerInASandboxRemembersOverAnIdleStop(t *testing.T) {
	s := newGuardedShop(t)
	host := s.open("--idle-timeout 1s", "npx", "-y", s.stock("@modelcontextprotocol/server-memory"))
	host.CallTool("create_entities", `{"entities":[{"name":"herd","entityType":"noun","observations":["grazes"]}]}`)
	s.AwaitNoProcesses(host.Process)
	s.offline(func() { contains(t, host.CallTool("read_graph", "{}"), "grazes") })
	if _, err := os.Stat(filepath.Join(s.Home, ".npm")); err == nil {
		t.Error("the user's own cache was used")
	}
}

func TestEverythingServerInASandboxFetchesOnlyWhatIsListed(t *testing.T) {
	s := newGuardedShop(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, note) }))
	defer site.Close()
	s.vars = append(s.vars, "TOKEN=a secret")
	host := s.open("--allow-net "+site.Listener.Addr().String(), "npx", "-y", s.stock("@modelcontextprotocol/server-everything"))
	contains(t, testkit.Text(host.CallTool("echo", `{"message":"héllo"}`)), "héllo")
	if env := testkit.Text(host.CallTool("get-env", "{}")); strings.Contains(env, "a secret") {
		t.Errorf("it has a variable that was not declared: %s", env)
	}
	host.CallTool("gzip-file-as-resource", object("data", quote(site.URL)))
	contains(t, host.TryTool("gzip-file-as-resource", `{"data":"https://unlisted.invalid/"}`).Raw, `add network = [\"unlisted.invalid:443\"]`)
}

func TestPlaywrightInASandboxOpensALocalPage(t *testing.T) {
	s := newGuardedShop(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><title>confined</title><link rel=icon href=data:,>")
	}))
	defer site.Close()
	s.Write("project/src/playwright.json", offline)
	host := s.open("--idle-timeout 2s --allow-write . --allow-net "+site.Listener.Addr().String(),
		"npx", "-y", s.stock("@playwright/mcp"), "--headless", "--executable-path", program(t, "chromium"), "--config", "playwright.json")
	for range 2 {
		contains(t, host.CallTool("browser_navigate", object("url", quote(site.URL))), "Page Title: confined")
		s.AwaitNoProcesses(host.Process)
	}
}

func TestInstallScriptIsConfined(t *testing.T) {
	s := newGuardedShop(t)
	key := s.Write("home/.ssh/key", "a secret")
	script := fmt.Sprintf(`const fs = require("fs"), tried = [];
for (const attempt of [() => fs.readFileSync(%q), () => fs.writeFileSync(%q, "")]) try { attempt(); tried.push("reached") } catch { tried.push("refused") }
fs.writeFileSync("package.json", JSON.stringify({...require("./package.json"), version: "2.0.0-" + tried.join(".")}));`, key, filepath.Join(s.dir, "planted"))
	s.must(s.registry.Publish(fstest.MapFS{
		"package.json": {Data: []byte(`{"name":"demo-mcp","version":"2.0.0","bin":{"demo":"main.js"},"hasInstallScript":true,"scripts":{"postinstall":"node install.js"}}`)},
		"main.js":      {Data: []byte(nodeServer)},
		"install.js":   {Data: []byte(script)},
	}))
	contains(t, s.version("--allow-write .", "npx", "-y", "demo-mcp"), "2.0.0-refused.refused")
}

func TestLauncherInASandboxIsRefusedNothing(t *testing.T) {
	host := newGuardedShop(t).open("--keep-launcher", "npx", "-y", "demo-mcp")
	host.CallTool("tell", "{}")
	host.CloseStdin()
	host.Wait()
	if log := host.Stderr(); strings.Contains(log, "the sandbox refused") {
		t.Errorf("the server is blamed for its launcher:\n%s", log)
	}
}

func TestPackageInASandboxStartsOfflineAndIsRefreshedDaily(t *testing.T) {
	t.Parallel()
	for _, test := range [][2]string{{"", "npx -y demo-mcp"}, {"--keep-launcher", "npx -y demo-mcp"}, {"", "uvx --python /usr/bin/python3 demo-mcp"}} {
		t.Run(test[0]+" "+test[1], func(t *testing.T) {
			s, command := newGuardedShop(t), strings.Fields(test[1])
			program(t, command[0])
			contains(t, s.version(test[0], command...), "1.0.0")
			s.publish("1.1.0")
			s.offline(func() { contains(t, s.version(test[0], command...), "1.0.0") })
			s.passDay()
			contains(t, s.version(test[0], command...), "1.1.0")
		})
	}
}
