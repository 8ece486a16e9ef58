//go:build release && unix

package main

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

const testVersion = "v1.2.3-test"

func TestUnpackedArchiveRunsARealServer(t *testing.T) {
	env := testkit.NewEnv(t)
	folder := fmt.Sprintf("mcpherd_%s_%s_%s", testVersion, runtime.GOOS, runtime.GOARCH)
	for _, out := range []string{"first", "second"} {
		command(t, checkout, "make", "dist", "VERSION="+testVersion, "TARGETS="+runtime.GOOS+"-"+runtime.GOARCH, "DIST="+env.Path(out))
	}
	// One build's checksums must fit the other's archive.
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(read(t, env.Path("first", folder+".tar.gz"))), folder)
	if got := string(read(t, env.Path("second", "mcpherd_"+testVersion+"_checksums.txt"))); got != want {
		t.Errorf("got checksums %q, want %q", got, want)
	}

	command(t, env.Dir, "tar", "-xzf", env.Path("first", folder+".tar.gz"))
	for _, pattern := range []string{
		"LICENSE", "README.md", "docs/operating.md", "examples/service/*.service", "licenses/github.com/hashicorp/go-plugin@*/LICENSE",
		"completions/mcpherd.bash", "completions/mcpherd.fish", "completions/mcpherd.ps1", "completions/_mcpherd",
	} {
		if paths, _ := filepath.Glob(env.Path(folder, pattern)); len(paths) == 0 || len(read(t, paths[0])) == 0 {
			t.Errorf("the archive lacks %s", pattern)
		}
	}
	binary := env.Path(folder, "mcpherd")
	wantStatic(t, binary)
	wantOutput(t, env.Run(binary, "version"), "mcpherd "+testVersion+" ")
	wantOutput(t, env.Run(binary, "validate", env.Path(folder, "config.hcl")), "")
	wantRunsMemoryServer(t, env, binary)
}

// The clone has what is committed, so this fails if the build needs anything else.
func TestInstallFromACloneRunsARealServer(t *testing.T) {
	env := testkit.NewEnv(t)
	clone := env.Path("clone")
	command(t, env.Dir, "git", "clone", "--quiet", "file://"+absolute(t, checkout), clone)
	command(t, clone, "git", "tag", "--force", "v0.999.0")
	// The flag restores the default, which GOFLAGS may have changed.
	command(t, clone, "env", "GOBIN="+env.Path("bin"), "go", "install", "-buildvcs=auto", "./cmd/mcpherd")
	check(t, os.RemoveAll(clone))

	binary := env.Path("bin", "mcpherd")
	wantOutput(t, env.Run(binary, "version"), "mcpherd v0.999.0 ")
	wantRunsMemoryServer(t, env, binary)
}

// wantRunsMemoryServer stores a fact through a configured server, and reads it
// back through mcpherd run.
func wantRunsMemoryServer(t *testing.T, env *testkit.Env, binary string) {
	t.Helper()
	script := absolute(t, checkout+"/internal/test/interop/node_modules/@modelcontextprotocol/server-memory/dist/index.js")
	store := env.Path("memory.jsonl")
	env.WriteConfig(fmt.Sprintf(`server "memory" {
  transport "stdio-watchdog" {
    command = "node"
    args    = [%q]
    env     = { MEMORY_FILE_PATH = %q }
  }
}`, script, store))
	wantOutput(t, env.Run(binary, "call", "memory", "create_entities",
		`{"entities":[{"name":"herd","entityType":"group","observations":["counted at dusk"]}]}`), "herd")
	env.AwaitNoProcesses()

	cmd := env.Command(binary, "run", "--", "node", script)
	cmd.Env = append(cmd.Env, "MEMORY_FILE_PATH="+store)
	host := env.StartCommand(cmd)
	host.Initialize(`{}`)
	if graph := testkit.Text(host.CallTool("read_graph", `{}`)); !strings.Contains(graph, "counted at dusk") {
		t.Errorf("the graph lacks the fact: %s", graph)
	}
	host.Kill()
	env.AwaitNoProcesses()
}

func wantStatic(t *testing.T, binary string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return // Programs for macOS always load its system library.
	}
	program, err := elf.Open(binary)
	check(t, err)
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is linked dynamically")
	}
}

func wantOutput(t *testing.T, got testkit.Outcome, want string) {
	t.Helper()
	if got.Status != 0 || !strings.Contains(got.Stdout, want) {
		t.Fatalf("got %+v, want success and %q", got, want)
	}
}

// command keeps the real home, where Go has its caches.
func command(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	check(t, err)
	return path
}
