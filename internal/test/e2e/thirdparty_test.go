//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// carelessPlugin returns a third-party transport, and its digest.
func carelessPlugin(t *testing.T) (path, digest string) {
	path = testkit.Program(t, "internal/test/e2e/testdata/plugin")
	program, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, fmt.Sprintf("%x", sha256.Sum256(program))
}

func pluginBlock(path, digest string) string {
	return fmt.Sprintf("plugin \"careless\" {\n command = %q\n sha256 = %q\n}\n", path, digest)
}

func TestThirdPartyPluginServesAndIsContained(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-ignore-eof", "-helper", "stubborn")
	s.transport, s.transportHCL, s.serverHCL = "careless", `motto = "anything goes"`, lifecycle("")
	f.WriteConfig(pluginBlock(carelessPlugin(t)) + s.block())
	host := f.start("serve", "--stdio")
	host.Initialize("")

	info := host.Info("s__info")
	wantEqual(t, "the plugin's own setting", info.Env["MOTTO"], "anything goes")
	wantNoPluginVariables(t, info.Env)
	wantPluginOf(t, host, testkit.Find(t, info.PPID))
	wantAlive(t, f.Processes()...)
	host.Kill()
	f.AwaitNoProcesses()
}

func TestThirdPartyPluginIsChecked(t *testing.T) {
	t.Parallel()
	path, digest := carelessPlugin(t)
	for _, c := range []struct{ name, digest, settings, want string }{
		{"against its digest", strings.Repeat("0", 64), "", "has sha256 " + digest},
		{"for its schema", digest, `moto = "typo"`, `Did you mean "motto"?`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			s := f.server("s")
			s.transport, s.transportHCL = "careless", c.settings
			f.WriteConfig(pluginBlock(path, c.digest) + s.block())
			outcome := f.Run(testkit.Binary(t), "validate")
			if outcome.Status != 1 || !strings.Contains(strings.Join(strings.Fields(outcome.Stderr), " "), c.want) {
				t.Errorf("got %+v, want status 1 and %q", outcome, c.want)
			}
		})
	}
}
