//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestLedgerClearsWhatASecretsCommandStartedUnseen(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	s.transportHCL = `env = { TOKEN = secret("token") }`
	// timeout makes a group of its own, and setsid an agent.
	command := f.script("vault", fmt.Sprintf(`cd %s
echo $$ > command
until [ -e go ]; do sleep 0.02; done
timeout 600 sh -c 'echo $$ > helper; exec sleep 600' &
setsid -f sh -c 'echo $$ > agent; exec sleep 600'
wait`, f.Dir))
	f.WriteConfig(s.block() + fmt.Sprintf("secret \"token\" { command = %q }\n", command))
	started := func(name string) testkit.Process {
		var pid int
		testkit.Eventually(t, name+" has started", func() bool {
			text, _ := os.ReadFile(f.Path(name))
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid != 0
		})
		return testkit.Find(t, pid)
	}

	host := f.start("serve", "--stdio")
	host.Initialize("")
	host.BeginTool("s__info", "{}")
	leader := started("command")
	f.awaitRecorded(leader)
	wantEqual(t, "entries that reap finds while the host lives", len(f.reapJSON()), 0)
	wantAlive(t, leader)

	suspend(t, host.Process)
	f.Write("go", "")
	started("helper")
	agent := started("agent")
	defer func() { _ = agent.Signal(os.Kill) }()
	host.Kill()

	wantEqual(t, "entries that reap finds", len(f.reapJSON()), 1)
	f.AwaitNoProcesses(agent)
	wantAlive(t, agent)
	wantEqual(t, "records left in the ledger", len(f.ledgerRecords()), 0)
}
