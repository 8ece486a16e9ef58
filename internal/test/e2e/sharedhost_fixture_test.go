//go:build linux

package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// A desk is a person's machine: a configuration, and clients that use connect.
type desk struct {
	*fixture
	binary string
}

// newDesk stops the shared host once the test's clients have gone.
func newDesk(t *testing.T) *desk {
	d := &desk{fixture: newFixture(t), binary: testkit.Binary(t)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the host's log:\n%s", d.mcpherd("logs").Stdout)
		}
		d.must("stop")
	})
	return d
}

func (d *desk) configure(servers ...*server) { d.WriteConfig(blocksOf(servers...)) }

func (d *desk) mcpherd(args ...string) testkit.Outcome {
	d.t.Helper()
	return d.Run("env", slices.Concat(d.vars, []string{d.binary}, args)...)
}

// must runs a command that has to succeed, and returns its output.
func (d *desk) must(args ...string) string {
	d.t.Helper()
	outcome := d.mcpherd(args...)
	if outcome.Status != 0 {
		d.t.Fatalf("%q: %+v", args, outcome)
	}
	return outcome.Stdout
}

// refuses runs a command that has to fail, and say each phrase.
func (d *desk) refuses(args []string, phrases ...string) {
	d.t.Helper()
	outcome := d.mcpherd(args...)
	wantEqual(d.t, "the exit status", outcome.Status, 1)
	wantPhrases(d.t, outcome.Stderr, phrases...)
}

// connectCommand is connect as a client in that project's folder starts it.
func (d *desk) connectCommand(project, server string, vars ...string) *exec.Cmd {
	cmd := d.Command(d.binary, append([]string{"connect"}, strings.Fields(server)...)...)
	cmd.Dir = filepath.Dir(d.Write(filepath.Join(project, "README"), ""))
	cmd.Env = slices.Concat(cmd.Env, d.vars, vars)
	return cmd
}

func (d *desk) connectIn(project, server string, vars ...string) *testkit.Peer {
	d.t.Helper()
	client := d.StartCommand(d.connectCommand(project, server, vars...))
	client.Initialize("")
	return client
}

func (d *desk) connect(server string) *testkit.Peer {
	d.t.Helper()
	return d.connectIn("project", server)
}

type deskStatus struct {
	Running bool
	Host    control.HostInfo
	Servers []host.ServerStatus
}

func (d *desk) status() (status deskStatus) {
	d.t.Helper()
	if err := json.Unmarshal([]byte(d.must("status", "--json")), &status); err != nil {
		d.t.Fatal(err)
	}
	return status
}

func (d *desk) sharedHost() testkit.Process {
	d.t.Helper()
	return testkit.Find(d.t, d.status().Host.Process.PID)
}

func (d *desk) hostsOnDemand() []testkit.Process {
	return slices.DeleteFunc(d.Processes(), func(p testkit.Process) bool { return !slices.Contains(p.Args(), control.HostCommand) })
}

func serverOf(t *testing.T, client *testkit.Peer, tool string) testkit.Process {
	t.Helper()
	return testkit.Find(t, client.Info(tool).PID)
}

func hasHeard(client *testkit.Peer, method string) bool {
	return slices.ContainsFunc(client.Unclaimed(), func(m jsonrpc.Message) bool { return m.Method == method })
}
