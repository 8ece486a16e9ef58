package e2e

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestConfiguredServerGetsOnlyWhatItWasGiven(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		f.vars = []string{"LANG=C.UTF-8", "SECRET=hidden", "APP_ONE=passed", "APP_TWO=passed", "APP_THREE=passed", "SOURCE=read"}
		f.Write("server.env", "\ufeff# saved on Windows\r\nFROM_FILE=\"a $b\"\r\nAPP_TWO=file\r\nAPP_THREE=file\r\n")
		s := f.server("s")
		s.transport, s.transportHCL = transport, `
			pass_env = ["APP_*"]
			env_file = "server.env"
			env      = { APP_THREE = "env", COPY = env("SOURCE"), FALLBACK = env("NOT_SET", "default") }`
		host := f.serve(s)
		host.Initialize("")

		env := host.Info("s__info").Env
		for name, want := range map[string]string{
			"HOME": f.Home, "LANG": "C.UTF-8", "SECRET": "", "SOURCE": "", "MCPHERD_CONFIG": "",
			"APP_ONE": "passed", "APP_TWO": "file", "APP_THREE": "env",
			"FROM_FILE": "a $b", "COPY": "read", "FALLBACK": "default",
		} {
			wantEqual(t, name, env[name], want)
		}
		wantNoPluginVariables(t, env)
	})
}

func TestRunPassesTheWholeEnvironment(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		f.vars = []string{"SECRET=meant for the server", "GOMAXPROCS=3"}
		s := f.server("s")
		s.transport = transport
		host := f.run(s)
		host.Initialize("")

		info := host.Info("info")
		wantEqual(t, "SECRET", info.Env["SECRET"], "meant for the server")
		wantEqual(t, "GOMAXPROCS, which the plugin sets for itself", info.Env["GOMAXPROCS"], "3")
		wantEqual(t, "the working directory", info.Cwd, f.Dir)
		wantNoPluginVariables(t, info.Env)
	})
}

func TestUnsetVariableFailsOnlyItsServer(t *testing.T) {
	f := newFixture(t)
	needy, other := f.server("needy"), f.server("other")
	needy.transportHCL = `env = { TOKEN = env("NOT_SET") }`
	host := f.serve(needy, other)
	host.Initialize("")

	wantError(t, host.TryTool("needy__echo", ""), "needy", "NOT_SET")
	host.CallTool("other__echo", "")
	wantEqual(t, "events of the server that cannot start", len(needy.Events()), 0)
}

func wantNoPluginVariables(t *testing.T, env map[string]string) {
	t.Helper()
	for name := range env {
		if strings.HasPrefix(name, "PLUGIN_") || name == "MCPHERD_PLUGIN" {
			t.Errorf("go-plugin's %s reached the server", name)
		}
	}
}

func TestOnlyAServerOfItsOwnMayInheritAClientsEnvironment(t *testing.T) {
	f := newFixture(t)
	f.vars = []string{"UNDECLARED=yes"}
	s := f.server("s")
	s.serverHCL = "scope = \"session\"\ninherit_env = true"
	host := f.serve(s)
	host.Initialize("")
	wantEqual(t, "the variable", host.Info("s__info").Env["UNDECLARED"], "yes")

	s.serverHCL = "inherit_env = true"
	outcome := f.Run(testkit.Binary(t), "validate", f.Write("shared.hcl", s.block()))
	if outcome.Status != 1 || !strings.Contains(outcome.Stderr, `needs scope = "session"`) {
		t.Errorf("a shared server that inherits gave %+v", outcome)
	}
}
