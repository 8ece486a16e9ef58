//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// motto does not look like a secret, so only the schema can tell that it is one.
const motto = "carpe diem"

// picky returns a plugin with a check of its own. A further argument makes it hang.
func (f *fixture) picky(more ...string) config.Plugin {
	return config.Plugin{Name: "picky", Command: testkit.Program(f.t, "internal/test/e2e/testdata/plugin"), Args: append([]string{"picky", f.Path("picky")}, more...)}
}

func (f *fixture) pickyRuns() int {
	runs, _ := os.ReadFile(f.Path("picky.runs"))
	return strings.Count(string(runs), "\n")
}

func (f *fixture) writePicky(plugin config.Plugin, settings string) (s *server, path string) {
	s = f.server("s")
	s.transport, s.transportHCL = "picky", fmt.Sprintf("motto = %q\n%s", motto, settings)
	args, _ := json.Marshal(plugin.Args)
	return s, f.WriteConfig(fmt.Sprintf("plugin \"picky\" {\n command = %q\n args = %s\n}\n%s", plugin.Command, args, s.block()))
}

func (f *fixture) hostOptions() host.Options {
	return host.Options{StateDir: f.StateDir, Binary: testkit.Binary(f.t), Dir: f.Home, Env: append(f.Vars(), "PATH="+os.Getenv("PATH"))}
}

func wantNoMotto(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, motto) {
		t.Errorf("the secret is in: %s", text)
	}
}

func TestValidateRunsAPluginsCheckOnce(t *testing.T) {
	f := newFixture(t)
	f.writePicky(f.picky(), `pause = "2m"`)
	refused := f.Run(testkit.Binary(t), "validate")
	wantEqual(t, "the status", refused.Status, 1)
	wantPhrases(t, refused.Stderr, "Invalid pause", "config.hcl:10:9", "pause: 2m0s is too long for …")

	f.writePicky(f.picky(), `pause = "2s"`)
	for range 2 {
		wantEqual(t, "the status", f.Run(testkit.Binary(t), "validate").Status, 0)
		wantEqual(t, "runs for one schema and two checks", f.pickyRuns(), 3)
	}
}

func TestAClientsSettingIsCheckedBeforeConnect(t *testing.T) {
	f := newFixture(t)
	s, _ := f.writePicky(f.picky(), `pause = env("PAUSE")`)
	f.vars = []string{"PAUSE=2m"}
	call := f.start("call", "s", "info")
	wantEqual(t, "the status", call.Wait(), 1)
	wantPhrases(t, call.Stderr(), "pause: 2m0s is too long for …")
	wantEqual(t, "the server's events", len(s.Events()), 0)
}

func TestAPluginsSecretStaysHiddenAndItsStopIsLogged(t *testing.T) {
	f := newFixture(t)
	f.writePicky(f.picky(), "")
	peer := f.start("serve", "--stdio", "--log-level", "debug")
	peer.Initialize("")
	wantPhrases(t, string(peer.TryTool("s__echo", "{}").Raw), "cannot send with …")
	status := f.Run(testkit.Binary(t), "status", "--json").Stdout
	wantPhrases(t, status, "pkg@…")
	peer.CloseStdin()
	peer.Wait()

	log := f.Run(testkit.Binary(t), "logs", "s").Stdout
	wantPhrases(t, log, "connecting with …")
	wantEqual(t, "the stop's errors in "+log, strings.Count(log, "could not hand back …"), 1)
	wantPhrases(t, peer.Stderr(), "could not hand back …")
	wantNoMotto(t, status+log+peer.Stderr())
}

func TestCancellingALoadEndsItsPlugin(t *testing.T) {
	f := newFixture(t)
	_, path := f.writePicky(f.picky("hang"), "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan hcl.Diagnostics, 1)
	go func() {
		_, diagnostics := host.LoadConfigContext(ctx, path, f.hostOptions())
		done <- diagnostics
	}()
	testkit.Eventually(t, "the plugin is asked", func() bool { return f.pickyRuns() > 0 })
	var started []testkit.Process
	for _, p := range testkit.Descendants(t, os.Getpid()) {
		if strings.Contains(strings.Join(p.Args(), " "), f.Path("picky")) {
			started = append(append(started, p), testkit.Descendants(t, p.PID)...)
		}
	}
	wantEqual(t, "the plugin and its child", len(started), 2)

	cancel()
	wantPhrases(t, (<-done).Error(), "context canceled")
	for _, p := range started {
		wantEqual(t, p.String()+" lives", p.Alive(), false)
	}
}

func TestBuiltInMistakesAreFoundByValidate(t *testing.T) {
	f := newFixture(t)
	good := f.server("good")
	f.WriteConfig(good.block() + `
server "bad" {
  transport "http" {
    url        = "example.com/key=hunter2"
    headers    = { "A B" = "c" }
    client_key = "key.pem"
    oauth {
      grant         = "password"
      redirect_port = 80.5
      client_id     = env("ID", "id")
      client_secret = "hunter2"
    }
  }
}`)
	outcome := f.Run(testkit.Binary(t), "validate")
	wantEqual(t, "the status", outcome.Status, 1)
	wantPhrases(t, outcome.Stderr, "url must start", "header name", "needs client_cert", "grant must be", "redirect_port: must be a whole")
	wantEqual(t, "the errors", strings.Count(outcome.Stderr, "Error: "), 5)
	wantEqual(t, "a secret is shown", strings.Contains(outcome.Stderr, "hunter2"), false)
	wantEqual(t, "the status of a call to the other server", f.Run(testkit.Binary(t), "call", "good", "info").Status, 0)

	good.transportHCL = "env = { \"A=B\" = \"c\" }\nspare = [\"x\"]\nsandbox {\nread = [workspace]\nnetwork = [\"https://a.test\", \"b.test\", \"localhost\"]\n}"
	_, diagnostics := host.LoadConfig(f.WriteConfig(good.block()), f.hostOptions())
	var found []string
	for _, d := range diagnostics {
		found = append(found, fmt.Sprint(d.Subject.Start.Line, " ", d.Summary))
	}
	wantEqual(t, "the errors", strings.Join(found, ", "), "5 Invalid env, 6 Invalid spare, 9 Invalid sandbox.network, 9 Invalid sandbox.network")
}

// fromVariable is a transport whose JSON is a client's variable.
type fromVariable string

func (fromVariable) Plugin() string { return config.StdioDirect }

func (v fromVariable) Settings(env config.LookupEnv) (json.RawMessage, error) {
	value, _ := env(string(v))
	return json.RawMessage(value), nil
}

func TestAConfigurationInGoIsCheckedAsAFileIs(t *testing.T) {
	f := newFixture(t)
	_, err := host.New(nil, f.hostOptions())
	wantPhrases(t, fmt.Sprint(err), "configuration is nil")
	h, err := host.New(&config.Config{Servers: []config.Server{{Label: "late", Transport: fromVariable("SETTINGS")}}}, f.hostOptions())
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	_, err = h.Check(t.Context(), host.Client{Server: "late", Env: []string{`SETTINGS={"command":"true","arsg":[]}`}})
	wantPhrases(t, fmt.Sprint(err), `no setting "arsg"`)

	wantPhrases(t, fmt.Sprint(h.Reload(nil)), "configuration is nil")
	err = h.Reload(&config.Config{Plugins: []config.Plugin{f.picky()}, Servers: []config.Server{
		{Label: "a", Transport: (*config.Stdio)(nil)},
		{Label: "b", Transport: config.Custom{Name: "picky", JSON: []byte(`{"comand":"x","pause":120000000000,"motto":"` + motto + `"}`)}},
		{Label: "c", Transport: config.Custom{Name: "picky", JSON: []byte(`[]`)}, Timeout: -1},
		{Label: "d", Transport: config.Stdio{Command: "x", Direct: true, Sandbox: &config.Sandbox{}}},
		{Label: "e", Transport: config.Custom{Name: "nope"}},
	}})
	wantPhrases(t, fmt.Sprint(err), `"a": transport is required`, `no setting "comand"`, "command: is required", "2m0s is too long for …",
		"one JSON object", "timeout must not be negative", `no setting "sandbox"`, `unknown transport "nope"`)
}

func TestAnEditedTransportStillFollowsItsClient(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.transportHCL = `env = { WHO = env("WHO"), WHERE = workspace, WHAT = secret("what") }`
	path := f.WriteConfig(s.block() + "secret \"what\" {\n command = \"echo\"\n args = [\"hush\"]\n}")
	cfg, diagnostics := host.LoadConfig(path, f.hostOptions())
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	edited, err := config.Edit(cfg.Servers[0].Transport, func(stdio *config.Stdio) error {
		stdio.Env["OUT"] = f.Path("out")
		stdio.Args = append([]string{"-c", `echo "$WHO $WHERE $WHAT" >"$OUT"; exec "$0" "$@"`, stdio.Command}, stdio.Args...)
		stdio.Command = "sh"
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	cfg.Servers[0].Transport = edited
	wantEqual(t, "the file that a sandbox hides", confine.FileOf(edited), path)
	h, err := host.New(cfg, f.hostOptions())
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	for _, who := range []string{"ann", "bob"} {
		_, err := h.Check(t.Context(), host.Client{Server: "s", Dir: f.Home, Env: []string{"WHO=" + who}})
		out, _ := os.ReadFile(f.Path("out"))
		wantEqual(t, "what the server got", fmt.Sprint(string(out), err), who+" "+f.Home+" hush\n<nil>")
	}
}
