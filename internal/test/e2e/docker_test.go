//go:build linux && docker

package e2e

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// TestRealDocker needs a Docker engine, and a test server built without cgo. It
// pulls nothing, and touches only the image and the container that it makes.
func TestRealDocker(t *testing.T) {
	for name, end := range map[string]func(*fixture, *testkit.Peer, testkit.Process){
		"stop":          func(_ *fixture, host *testkit.Peer, _ testkit.Process) { host.CloseStdin() },
		"host killed":   func(_ *fixture, host *testkit.Peer, _ testkit.Process) { host.Kill() },
		"plugin killed": func(f *fixture, _ *testkit.Peer, plugin testkit.Process) { deliver(f.t, syscall.SIGKILL, plugin) },
		"both killed": func(f *fixture, host *testkit.Peer, plugin testkit.Process) {
			killHostAndPlugin(f.t, host, plugin)
			f.reapJSON()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			own := "mcpherd-test-" + strings.ToLower(rand.Text())
			if out := f.Run("sh", "-c", `tar -c -C "$0" testserver | docker import - "$1"`, filepath.Dir(testkit.Server(t)), own); out.Status != 0 {
				t.Fatalf("making the image: %s", out.Stderr)
			}
			t.Cleanup(func() {
				f.Run("docker", "rm", "--force", own)
				f.Run("docker", "rmi", own)
			})
			exists := func() bool { return f.Run("docker", "container", "inspect", own).Status == 0 }

			host := f.start("run", "--", "docker", "run", "-i", "--network", "none", "--name", own, own, "/testserver", "-ignore-eof", "-ignore-term")
			host.Initialize(`{}`)
			host.CallTool("echo", `{}`)
			wantEqual(t, "the container exists", exists(), true)
			end(f, host, (&engine{fixture: f}).plugin(host))
			testkit.Eventually(t, "the container is removed", func() bool { return !exists() })
		})
	}
}
