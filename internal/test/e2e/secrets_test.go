//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func (d *desk) setSecret(name, value string) {
	d.t.Helper()
	if output, err := d.feed(value+"\n", "secret", "set", name); err != nil {
		d.t.Fatal(err, output)
	}
}

func (d *desk) wantNowhereInState(text string) {
	d.t.Helper()
	_ = filepath.WalkDir(d.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
				d.t.Errorf("%s has %s", path, text)
			}
		}
		return nil
	})
}

func TestARenewedSecretReachesTheNextCallAndSparesOneInFlight(t *testing.T) {
	d := newDesk(t)
	// The helper's lock fails a start that overlaps with the old process.
	s, other := d.server("s", "-helper", "lock="+d.Path("lock")), d.server("other")
	s.transportHCL, other.transportHCL = `env = { TOKEN = secret("token") }`, `env = { TOKEN = secret("another") }`
	d.configure(s, other)
	bystander := d.connect("")
	wantError(t, bystander.TryTool("s__info", `{}`), "mcpherd secret set token")

	d.setSecret("token", "s3cr3t-one")
	d.setSecret("another", "s3cr3t-other")
	wantEqual(t, "the token", bystander.Info("s__info").Env["TOKEN"], "s3cr3t-one")
	first, second, untouched := d.connect("s"), d.connect("s"), bystander.Info("other__info").PID
	waiting := first.BeginTool("wait", fmt.Sprintf(`{"file":%q}`, d.Path("go")))
	s.AwaitReceived("tools/call", 2)

	d.setSecret("token", "s3cr3t-two")
	next := second.BeginTool("info", `{}`)
	d.Write("go", "")
	if answer := first.AwaitResponse(waiting); answer.Err() != nil {
		t.Errorf("the call in flight got %s", answer.Raw)
	}
	wantPhrases(t, string(second.AwaitResponse(next).Raw), "s3cr3t-two")
	wantEqual(t, "the process of both clients", first.Info("info").PID, second.Info("info").PID)

	// A newcomer must not find the old process in its way.
	d.setSecret("token", "s3cr3t-three")
	wantEqual(t, "a new client's token", d.connect("s").Info("info").Env["TOKEN"], "s3cr3t-three")
	wantEqual(t, "starts", s.Count(testserver.Started), 3)
	wantEqual(t, "the other server's process", bystander.Info("other__info").PID, untouched)

	wantError(t, first.TryTool("crash", `{"stderr":"the token s3cr3t-three is bad"}`), "the token … is bad")
	if status := d.must("status", "--json"); strings.Contains(status, "s3cr3t") {
		t.Errorf("the status is %s", status)
	}
	d.wantNowhereInState("s3cr3t")
}

func TestAChangedEnvFileReachesTheNextCall(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.transportHCL = fmt.Sprintf("env_file = %q", f.Write("s.env", "TOKEN=one\n"))
	client := f.serve(s)
	client.Initialize("")
	before := client.Info("s__info")
	wantEqual(t, "the process while nothing changes", client.Info("s__info").PID, before.PID)
	f.Write("s.env", "TOKEN=second\n")
	wantEqual(t, "the token", client.Info("s__info").Env["TOKEN"], "second")
}

func TestASecretFromACommandIsFetchedAtEachStart(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	s.transportHCL = `env = { TOKEN = secret("token") }`
	d.WriteConfig(s.block() + "secret \"token\" {\n command = \"sh\"\n args = [\"-c\", \"cat $VAULT\"]\n}\n")
	client := d.connectIn("project", "s", "VAULT="+d.Write("vault", "s3cr3t-one\n"))
	wantEqual(t, "the token", client.Info("info").Env["TOKEN"], "s3cr3t-one")
	d.Write("vault", "s3cr3t-two\n")
	d.must("restart", "s")
	wantEqual(t, "the token after a restart", client.Info("info").Env["TOKEN"], "s3cr3t-two")
	d.wantNowhereInState("s3cr3t")
}

func TestEachClientsWorkspaceIsAValue(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	s.transportHCL, s.serverHCL = `env = { DATA = "${workspace}/data" }`, `scope = "global"`
	d.configure(s)
	for _, project := range []string{"one", "two"} {
		wantEqual(t, "the value", d.connectIn(project, "s").Info("info").Env["DATA"], d.Path(project, "data"))
	}
}

func TestAddARemoteServerWithAToken(t *testing.T) {
	d, remote := newDesk(t), &fixture{Env: testkit.NewEnv(t), t: t}
	site := remote.site(remote.server("s").block())
	d.vars = []string{"PATH="}
	d.refuses([]string{"add", "far", "--url", site.url + "mcp/s", "--header", "Authorization: Bearer wrong-token"}, "nothing was changed")
	d.must("add", "far", "--url", site.url+"mcp/s", "--header", "Authorization: Bearer "+site.token)
	config, _ := os.ReadFile(d.Config)
	wantPhrases(t, string(config), `Authorization = "Bearer ${secret("far.AUTHORIZATION")}"`)
	wantPhrases(t, d.must("call", "far", "echo", `{"a":1}`), `{"a":1}`)
	d.wantNowhereInState(site.token)
}
