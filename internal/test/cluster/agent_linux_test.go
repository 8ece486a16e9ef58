//go:build cluster

package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// An agent is a Nomad server and client in one process.
type agent struct {
	*testkit.Env
	t       *testing.T
	process testkit.Process
}

// An allocation is one that has registered the service.
type allocation struct {
	AllocID, Address string
	Port             int
}

func (a allocation) address() string { return net.JoinHostPort(a.Address, strconv.Itoa(a.Port)) }

func startAgent(t *testing.T) *agent {
	requireIsolation(t)
	a := &agent{Env: testkit.NewEnv(t), t: t}
	log, err := os.Create(a.Path("agent.log"))
	check(t, err)
	defer log.Close()
	// A short path keeps the hosts' sockets inside it.
	cmd := a.Command(file("nomad"), "agent", "-dev", "-config", file("agent.hcl"), "-alloc-dir", a.Path("a"))
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	a.process = testkit.Find(t, cmd.Process.Pid)
	a.Track(a.process)
	t.Cleanup(func() {
		if t.Failed() {
			a.printLogs()
		}
		_ = a.process.Signal(syscall.SIGINT) // It may have failed to start.
		_ = cmd.Wait()
	})

	var nodes []struct {
		Status  string
		Drivers map[string]struct{ Healthy bool }
	}
	testkit.Eventually(t, "the node is ready", func() bool {
		return a.get("nodes", &nodes) && len(nodes) == 1 && nodes[0].Status == "ready" && nodes[0].Drivers["raw_exec"].Healthy
	})
	if len(nodes[0].Drivers) != 1 {
		t.Fatalf("drivers besides raw_exec: %v", nodes[0].Drivers)
	}
	return a
}

func (a *agent) printLogs() {
	paths, _ := filepath.Glob(a.Path("a", "*", "alloc", "logs", "*.stderr.0"))
	for _, path := range append(paths, a.Path("agent.log")) {
		text, _ := os.ReadFile(path)
		a.t.Logf("%s:\n%s", path, text)
	}
}

// nomad runs a command of the CLI.
func (a *agent) nomad(args ...string) {
	a.t.Helper()
	if outcome := a.Run(file("nomad"), args...); outcome.Status != 0 {
		a.t.Fatalf("nomad %v: %+v", args, outcome)
	}
}

// get reads from the HTTP API, and reports whether there was an answer.
func (a *agent) get(path string, into any) bool {
	response, err := http.Get("http://127.0.0.1:4646/v1/" + path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(into) == nil
}

// awaitHealthy waits until exactly n allocations are registered, all pass their
// health check, and none is among the gone.
func (a *agent) awaitHealthy(n int, gone ...allocation) (registered []allocation) {
	a.t.Helper()
	testkit.Eventually(a.t, fmt.Sprint(n, " allocations are registered and healthy"), func() bool {
		return a.get("service/mcpherd", &registered) && len(registered) == n &&
			!slices.ContainsFunc(registered, func(r allocation) bool { return slices.Contains(gone, r) || !a.healthy(r) })
	})
	return registered
}

func (a *agent) healthy(alloc allocation) bool {
	type result struct{ Status string }
	var checks map[string]result
	return a.get("client/allocation/"+alloc.AllocID+"/checks", &checks) &&
		slices.Equal(slices.Collect(maps.Values(checks)), []result{{"success"}})
}

// host returns the allocation's mcpherd.
func (a *agent) host(alloc allocation) testkit.Process {
	a.t.Helper()
	below := testkit.Descendants(a.t, a.process.PID)
	i := slices.IndexFunc(below, func(p testkit.Process) bool { return slices.Contains(p.Args(), alloc.address()) })
	if i < 0 {
		a.t.Fatalf("none of %v listens on %s", below, alloc.address())
	}
	return below[i]
}
