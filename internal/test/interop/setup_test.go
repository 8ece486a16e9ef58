//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// The newest revision of each era.
const (
	legacy = "2025-11-25"
	modern = "2026-07-28"
)

// need skips the test if something could not be found, except in CI.
func need(t *testing.T, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	t.Skipf(`%v; "make interop" sets up all but chromium`, err)
}

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	need(t, err)
	return path
}

// local returns the absolute path of a file in this folder.
func local(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(name)
	if err == nil {
		_, err = os.Stat(path)
	}
	need(t, err)
	return path
}

// installed returns the command of a package in node_modules.
func installed(t *testing.T, name string, args ...string) []string {
	t.Helper()
	return append([]string{program(t, "node"), local(t, "node_modules/.bin/"+name)}, args...)
}

// viaNPX starts a package from node_modules, when run in this folder.
func viaNPX(name string) []string { return []string{"npx", "--offline", "--no", "--", name} }

// viaRun puts "mcpherd run" in front of a server's command.
func viaRun(t *testing.T, server []string, flags ...string) []string {
	t.Helper()
	command := append([]string{testkit.Binary(t), "run"}, flags...)
	return append(append(command, "--"), server...)
}

// serveEverything starts server-everything on Streamable HTTP, and returns its URL.
func serveEverything(t *testing.T, env *testkit.Env) string {
	t.Helper()
	server := env.Start(program(t, "node"), "--import", local(t, "loopback.js"),
		local(t, "node_modules/.bin/mcp-server-everything"), "streamableHttp")
	return fmt.Sprintf("http://127.0.0.1:%s/mcp", server.AwaitMethod("listening").Params.Get("port"))
}

// stdioServer is the configuration of a server, with any more settings as HCL.
func stdioServer(name string, command []string, settings string) string {
	return fmt.Sprintf(`
server %q {
  transport "stdio-watchdog" {
    command = %q
    args    = %s
  }
  %s
}
`, name, command[0], list(command[1:]), settings)
}

// listen starts "mcpherd serve" on a free port, and returns the URL of /mcp.
func listen(t *testing.T, env *testkit.Env, config string) string {
	t.Helper()
	env.WriteConfig(config)
	host := env.Start(testkit.Binary(t), "serve", "--listen", "127.0.0.1:0", "--drain-timeout", "1ms")
	t.Cleanup(func() {
		if err := host.Process.Signal(os.Interrupt); err != nil {
			t.Error(err)
		}
	})
	logged := regexp.MustCompile(`listening: url=(\S+)\s`)
	testkit.Eventually(t, "the host listens", func() bool { return logged.MatchString(host.Stderr()) })
	return logged.FindStringSubmatch(host.Stderr())[1]
}

// listenerToken returns the token that a host has generated.
func listenerToken(t *testing.T, env *testkit.Env) string {
	t.Helper()
	token, err := os.ReadFile(filepath.Join(env.StateDir, "listener-token"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(token))
}

func contains[T ~string | ~[]byte](t *testing.T, got T, want string) {
	t.Helper()
	if !strings.Contains(string(got), want) {
		t.Errorf("%q is missing from %.2000s", want, got)
	}
}
