//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

const dyingServer = `
echo "Error: Cannot find module 'left-pad'" >&2
for i in $(seq 100); do echo "    at frame$i (node:internal)" >&2; done
echo "printed $API_TOKEN"
printf 'given %s' "${API_TOKEN%-*}" >&2; sleep 0.1; echo "-${API_TOKEN#*-} $PASSED $FILED $2 in $REGION" >&2
exit 1
`

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "5f2c81") {
		t.Errorf("a secret shows in:\n%s", text)
	}
}

func TestAFailedStartShowsItsCauseAndNoSecret(t *testing.T) {
	d := newDesk(t)
	d.vars = []string{"API_TOKEN=5f2c81-5f2c81a", "PASSED=b5f2c81d0a7"}
	command := []string{"sh", d.Write("server.sh", dyingServer), "--password", "5f2c81c"}
	d.configure(&server{name: "s", command: command, transportHCL: `
		env = { API_TOKEN = env("API_TOKEN"), REGION = "eu-west-1" }
		pass_env = ["PASSED"]
		env_file = "` + d.Write(".env", "FILED=d5f2c81d0a7\n") + `"`})

	client := d.StartCommand(d.connectCommand("project", ""))
	client.Initialize("")
	failure := client.TryTool("s__t", "{}").Err().Error()
	for _, text := range []string{failure, d.must("status"), d.must("logs", "s")} {
		wantPhrases(t, text, "Error: Cannot find module 'left-pad'", "… … … … in eu-west-1", "printed …")
		wantNoSecret(t, text)
	}
	wantMatch(t, d.must("logs", "s"), `failed to start: .*status 1: Error: Cannot find module 'left-pad'$`)
	wantEqual(t, "frames in the error", strings.Contains(failure, "frame"), false)

	run := d.start(append([]string{"run", "--"}, command...)...)
	run.Call("initialize", `{"protocolVersion":"2025-11-25","capabilities":{}}`)
	run.CloseStdin()
	run.Wait()
	wantPhrases(t, run.Stderr(), "printed …")
	wantNoSecret(t, run.Stderr())
}

func TestSecretsStayMaskedOnceTheHostIsDead(t *testing.T) {
	f := newFixture(t)
	f.vars = []string{"API_TOKEN=tok-5f2c81d0a7"}
	script := `trap '' TERM; "$0"; sleep 0.3; echo "last words $API_TOKEN" >&2`
	host := f.serve(&server{
		name: "s", command: []string{"sh", "-c", script, testkit.Server(t)},
		transportHCL: `pass_env = ["API_TOKEN"]`, serverHCL: `lifecycle { stop_grace = "20s" }`,
	})
	host.Initialize("")
	host.CallTool("s__echo", "{}")
	host.Kill()
	f.AwaitNoProcesses()
	log, _ := os.ReadFile(state.LogPath(f.StateDir, "s"))
	wantPhrases(t, string(log), "last words …")
}
