//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/registry"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// nodeServer and pythonServer tell how they were started. The first reads its
// version anew at each call, and so notices an upgrade beneath it.
const (
	nodeServer = `#!/usr/bin/env node
if (process.env.NEEDS_LAUNCHER && process.env.NODE_COMPILE_CACHE || process.env.BROKEN) process.exit(3);
const fs = require("fs");
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method} = JSON.parse(line), {version} = JSON.parse(fs.readFileSync(__dirname + "/package.json"));
  const told = {version, node: process.execPath, argv: process.argv.slice(1), dir: process.cwd(), env: process.env, parent: process.ppid};
  const result = {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "demo", version},
    tools: [{name: "tell", inputSchema: {type: "object"}}], content: [{type: "text", text: JSON.stringify(told)}]};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result}));
});
`
	pythonServer = `import json, os, sys
def main():
    told = dict(version=%q, argv=sys.argv, dir=os.getcwd(), env=dict(os.environ), parent=os.getppid())
    result = dict(protocolVersion="2025-11-25", capabilities=dict(tools={}), serverInfo=dict(name="demo", version="1"),
        tools=[dict(name="tell", inputSchema=dict(type="object"))], content=[dict(type="text", text=json.dumps(told))])
    for message in map(json.loads, sys.stdin):
        if "id" in message: print(json.dumps(dict(jsonrpc="2.0", id=message["id"], result=result)), flush=True)
`
)

// An account is what one of those servers tells.
type account struct {
	Version, Node, Dir string
	Argv               []string
	Env                map[string]string
	Parent             int
	// bypassed says that its parent is mcpherd's plugin.
	bypassed bool
}

// A shop is a user whose launchers know one registry, which has demo-mcp 1.0.0.
type shop struct {
	*testkit.Env
	t        *testing.T
	registry *registry.Registry
	dir      string
	vars     []string
}

func newShop(t *testing.T) *shop {
	t.Parallel()
	program(t, "npx")
	s := &shop{t: t, registry: registry.New()}
	t.Cleanup(s.registry.Close)
	s.Env = testkit.NewEnv(t)
	s.dir = filepath.Dir(s.Write("project/src/README", ""))
	s.Write("home/.npmrc", "audit=false\nupdate-notifier=false\n")
	s.vars = []string{"PATH=" + os.Getenv("PATH"), "npm_config_registry=" + s.registry.URL + "/", "pnpm_config_registry=" + s.registry.URL + "/",
		"npm_config_prefix=" + s.Path("global"), "UV_DEFAULT_INDEX=" + s.registry.URL + "/simple", "UV_PYTHON_DOWNLOADS=never"}
	s.Write("global/lib/README", "")
	s.publish("1.0.0")
	return s
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) publish(version string) {
	s.must(s.registry.Publish(fstest.MapFS{
		"package.json": {Data: fmt.Appendf(nil, `{"name":"demo-mcp","version":%q,"bin":{"demo":"main.js"}}`, version)},
		"main.js":      {Data: []byte(nodeServer)},
	}))
	s.must(s.registry.PublishWheel("demo-mcp", version, fmt.Sprintf(pythonServer, version)))
}

// start has none of the machine's own settings for npm or uv.
func (s *shop) start(command ...string) *testkit.Peer {
	cmd := s.Command(program(s.t, command[0]), command[1:]...)
	cmd.Dir, cmd.Env = s.dir, slices.Concat(s.Vars(), s.vars)
	return s.StartCommand(cmd)
}

// do runs a command of the user's to its end.
func (s *shop) do(command ...string) {
	s.t.Helper()
	peer := s.start(append([]string{"sh", "-c", `exec "$@" >&2`, "sh"}, command...)...)
	peer.CloseStdin()
	if peer.Wait() != 0 {
		s.t.Fatalf("%v failed: %s", command, peer.Stderr())
	}
}

func (s *shop) open(command ...string) *testkit.Peer {
	peer := s.start(command...)
	peer.Initialize("")
	return peer
}

func (s *shop) ask(peer *testkit.Peer) (told account) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(testkit.Text(peer.CallTool("tell", "{}"))), &told))
	told.bypassed = slices.Contains(testkit.Find(s.t, told.Parent).Args(), "stdio-watchdog")
	return told
}

// visit is one short session.
func (s *shop) visit(command ...string) account {
	s.t.Helper()
	peer := s.open(command...)
	defer peer.Wait()
	defer peer.CloseStdin()
	return s.ask(peer)
}

// wantBypassed visits through run, and wants that version with no launcher above it.
func (s *shop) wantBypassed(version string, command ...string) account {
	s.t.Helper()
	told := s.visit(viaRun(s.t, command)...)
	if told.Version != version || !told.bypassed {
		s.t.Fatalf("got %s from %s, bypassed: %v; want %s without its launcher", told.Version, told.Argv[0], told.bypassed, version)
	}
	return told
}

// offline fails the test if visits makes a request.
func (s *shop) offline(visits func()) {
	s.t.Helper()
	before := s.registry.Requests()
	s.registry.Stall("/")
	visits()
	s.registry.Stall("")
	if made := s.registry.Requests() - before; made > 0 {
		s.t.Errorf("the registry got %d requests", made)
	}
}

func (s *shop) stateFiles(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.StateDir, "packages", "*", pattern))
	s.must(err)
	return paths
}

// passDay makes a refresh due.
func (s *shop) passDay() {
	yesterday := time.Now().Add(-25 * time.Hour)
	for _, path := range s.stateFiles("checked") {
		s.must(os.Chtimes(path, yesterday, yesterday))
	}
}

func (s *shop) awaitLog(peer *testkit.Peer, text string) {
	s.t.Helper()
	testkit.Eventually(s.t, "the log says "+text, func() bool { return strings.Contains(peer.Stderr(), text) })
}
