//go:build linux

package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// installPlugin writes a shell script as the transport "mine" in dir.
func (f *fixture) installPlugin(dir, script string) string {
	f.t.Helper()
	path := filepath.Join(dir, "mcpherd-transport-mine")
	// Written by a child: a parallel test's fork could hold our descriptor open,
	// and the script would then be too busy to run.
	const install = `umask 022 && mkdir -p "$1" && printf '#!/bin/sh\n%s\n' "$3" >"$2" && chmod +x "$2"`
	if outcome := f.Run("sh", "-c", install, "sh", dir, path, script); outcome.Status != 0 {
		f.t.Fatalf("installing a plugin: %+v", outcome)
	}
	return path
}

func (f *fixture) pluginsDir() string { return filepath.Join(filepath.Dir(f.Config), "plugins") }

// wantRefusal runs validate, which must say each phrase and leave no process.
func (f *fixture) wantRefusal(phrases ...string) {
	f.t.Helper()
	validate := f.start("validate")
	wantEqual(f.t, "the status", validate.Wait(), 1)
	said := strings.Join(strings.Fields(validate.Stderr()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			f.t.Errorf("the error does not say %q:\n%s", phrase, validate.Stderr())
		}
	}
	wantGone(f.t, f.Processes()...)
}

// wantNotRun is for a plugin whose script is leaveTrace.
func wantNotRun(t *testing.T, plugin string) {
	t.Helper()
	if _, err := os.Stat(plugin + ".ran"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s was run (%v)", plugin, err)
	}
}

const (
	usesMine   = "server \"s\" {\n transport \"mine\" {}\n}\n"
	leaveTrace = `touch "$0.ran"`
)

func TestPluginIsDiscovered(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"beside the configuration", "by the variable, first", "through a link"} {
		t.Run(place, func(t *testing.T) {
			f := newFixture(t)
			works := fmt.Sprintf("exec '%s'", testkit.Program(t, "internal/test/e2e/testdata/plugin"))
			switch place {
			case "beside the configuration":
				f.installPlugin(f.pluginsDir(), works)
			case "by the variable, first":
				f.installPlugin(f.pluginsDir(), "exit 1")
				f.vars = []string{"MCPHERD_PLUGIN_DIR=" + filepath.Dir(f.installPlugin(f.Path("elsewhere"), works))}
			case "through a link":
				link := f.installPlugin(f.pluginsDir(), "")
				if err := errors.Join(os.Remove(link), os.Symlink(f.installPlugin(f.Path("elsewhere"), works), link)); err != nil {
					t.Fatal(err)
				}
			}
			one, two := f.server("one"), f.server("two")
			one.transport, two.transport, two.transportHCL = "mine", "mine", `motto = "found"`
			host := f.serve(one, two)
			host.Initialize("")
			wantEqual(t, "the plugin's own setting", host.Info("two__info").Env["MOTTO"], "found")
		})
	}
}

func TestPluginIsNotTakenFromTheWorkingDirectory(t *testing.T) {
	f := newFixture(t)
	config := f.Write("settings/config.hcl", usesMine)
	planted := []string{f.installPlugin(f.Dir, leaveTrace), f.installPlugin(f.Path("plugins"), leaveTrace)}

	f.vars = []string{"MCPHERD_CONFIG=" + config, "MCPHERD_PLUGIN_DIR=" + f.Path("empty"), "PATH=" + f.Dir + ":" + os.Getenv("PATH")}
	f.wantRefusal("Unknown transport", f.Path("empty", "mcpherd-transport-mine"), f.Path("settings", "plugins", "mcpherd-transport-mine"))
	f.vars = []string{"MCPHERD_CONFIG=" + config, "MCPHERD_PLUGIN_DIR=plugins"}
	f.wantRefusal("MCPHERD_PLUGIN_DIR must be an absolute path")
	f.Write("settings/config.hcl", strings.Replace(usesMine, "mine", "x/../../../mcpherd-transport-mine", 1))
	f.vars = f.vars[:1]
	f.wantRefusal("Unknown transport")
	for _, plugin := range planted {
		wantNotRun(t, plugin)
	}
}

func TestPluginThatOthersCanChangeIsRefused(t *testing.T) {
	t.Parallel()
	const stranger = 54321
	for _, c := range []struct {
		name, want string
		loosen     func(plugin string) error
	}{
		{"the file", "others can write to", func(p string) error { return os.Chmod(p, 0o757) }},
		{"its folder", "others can write to", func(p string) error { return os.Chmod(filepath.Dir(p), 0o777) }},
		{"its group", "others can write to", func(p string) error { return errors.Join(os.Chown(p, -1, stranger), os.Chmod(p, 0o775)) }},
		{"its owner", "belongs to another user", func(p string) error { return os.Chown(p, stranger, -1) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			f.WriteConfig(usesMine)
			plugin := f.installPlugin(f.pluginsDir(), leaveTrace)
			if err := c.loosen(plugin); err != nil {
				t.Skipf("only root can give a file away: %v", err)
			}
			f.wantRefusal("refusing the plugin "+plugin, c.want)
			wantNotRun(t, plugin)
		})
	}
}

func TestProgramThatIsNoPluginIsExplained(t *testing.T) {
	t.Parallel()
	// Each leaves a child in a session of its own, for the host to clear.
	const prelude = "setsid sleep 120 &\n"
	for _, c := range []struct {
		name, script string
		want         []string
	}{
		{"exits", "exit 3", []string{"exited with status 3 without a handshake", "may not be an mcpherd plugin"}},
		{"prints junk", `printf 'usage: \033[2Jfrob|a|b|c\n'`, []string{"may not be an mcpherd plugin", "it printed: usage:"}},
		{"hangs", "echo waiting; sleep 120", []string{"no answer within 10s", "made no handshake", "waiting"}},
		{"has another version", "echo '1|2|unix|'$PLUGIN_UNIX_SOCKET_DIR'/s|grpc'; sleep 120", []string{"speaks protocol version 2 and this mcpherd speaks 1"}},
		{"does not listen", "echo '1|1|unix|'$PLUGIN_UNIX_SOCKET_DIR'/s|grpc'; cat", []string{"Unusable plugin", "no such file"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			f.WriteConfig(usesMine)
			f.installPlugin(f.pluginsDir(), prelude+c.script)
			f.wantRefusal(c.want...)
		})
	}
}

func TestPluginThatChangesAfterTheLoadIsNotRun(t *testing.T) {
	f := newFixture(t)
	plugin := f.installPlugin(f.Path("pinned"), fmt.Sprintf("exec '%s'", testkit.Program(t, "internal/test/e2e/testdata/plugin")))
	script, err := os.ReadFile(plugin)
	if err != nil {
		t.Fatal(err)
	}
	s := f.server("s")
	s.transport = "careless"
	f.WriteConfig(pluginBlock(plugin, fmt.Sprintf("%x", sha256.Sum256(script))) + s.block())
	// With the tools known, the second host starts nothing before the call.
	first := f.start("serve", "--stdio")
	first.Initialize("")
	first.ToolNames()
	first.CloseStdin()
	first.Wait()

	host := f.start("serve", "--stdio")
	host.Initialize("")
	f.installPlugin(f.Path("pinned"), leaveTrace)
	if answer := host.Call("tools/call", `{"name":"s__info"}`); !strings.Contains(string(answer.Raw), "not the configured") {
		t.Errorf("got %s, want a refusal of the digest", answer.Raw)
	}
	wantGone(t, s.processes()...)
	wantNotRun(t, plugin)
}
