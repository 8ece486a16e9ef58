//go:build cluster

package cluster

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const token = "a-token-that-all-allocations-share"

func TestNomadJob(t *testing.T) {
	if os.Getenv(filesVariable) == "" {
		nomad, err := exec.LookPath("nomad")
		check(t, err)
		rerunIsolated(t, map[string]string{
			"nomad": nomad, "mcpherd": testkit.Binary(t), "testserver": testkit.Server(t),
			"agent.hcl": "testdata/agent.hcl", "job.hcl": "../../../examples/nomad/mcpherd.nomad.hcl",
		})
		return
	}

	a := startAgent(t)
	a.configure("first")
	a.nomad("job", "run", "-detach", "-var", "binary="+file("mcpherd"), "-var", "user=", file("job.hcl"))
	allocs := a.awaitHealthy(2)
	testkit.Eventually(t, "the deployment succeeds", func() bool {
		var deployment struct{ Status string }
		return a.get("job/mcpherd/deployment", &deployment) && deployment.Status == "successful"
	})

	t.Log("two allocations serve calls, and a legacy session belongs to one")
	victim, bystander := allocs[0], allocs[1]
	victimTree, bystanderTree := a.startServer(victim), a.startServer(bystander)
	wantSessionSticks(t, bystander, victim)

	t.Log("a host dies with its plugin, and is restarted in place, which clears up")
	host := a.host(victim)
	plugin := victimTree[slices.IndexFunc(victimTree, func(p testkit.Process) bool { return p.Parent == host.PID })]
	killTogether(t, host, plugin)
	awaitGone(t, append(victimTree, host))
	testkit.Eventually(t, "it listens again", func() bool { return listens(victim) })
	victimTree = a.startServer(victim)

	t.Log("the host alone is killed, leaves nothing, and its allocation is replaced")
	check(t, a.host(victim).Signal(os.Kill))
	awaitGone(t, victimTree)
	wantEcho(t, bystander)
	allocs = a.awaitHealthy(2, victim)
	if !slices.Contains(allocs, bystander) || slices.ContainsFunc(bystanderTree, isDead) {
		t.Fatalf("the other allocation was disturbed: %v, %v", allocs, bystanderTree)
	}
	a.startServer(allocs[1-slices.Index(allocs, bystander)])

	t.Log("a new configuration applies without a restart")
	a.configure("first", "second")
	for _, alloc := range allocs {
		testkit.Eventually(t, "the new server answers", func() bool { return echoes(t, alloc, "second") })
	}

	t.Log("stopping the job leaves only the agent")
	a.nomad("job", "stop", "-detach", "mcpherd")
	a.awaitHealthy(0)
	a.AwaitNoProcesses(a.process)
}

// configure gives the job servers that will not go quietly.
func (a *agent) configure(servers ...string) {
	var config strings.Builder
	for _, name := range servers {
		fmt.Fprintf(&config, `server %q {
  transport "stdio-watchdog" {
    command = %q
    args    = ["-name", %[1]q, "-ignore-eof", "-ignore-term", "-helper", "stubborn", "-helper", "detach,stubborn"]
  }
}
`, name, file("testserver"))
	}
	a.nomad("var", "put", "-force", "nomad/jobs/mcpherd", "token="+token, "config=@"+a.WriteConfig(config.String()))
}

// startServer makes a call, and returns the processes that then run below the host.
func (a *agent) startServer(alloc allocation) []testkit.Process {
	a.t.Helper()
	wantEcho(a.t, alloc)
	tree := slices.DeleteFunc(testkit.Descendants(a.t, a.host(alloc).PID), isDead)
	if len(tree) != 4 {
		a.t.Fatalf("got %v, want a plugin, a server and two helpers", tree)
	}
	for _, p := range tree {
		a.Track(p)
	}
	return tree
}

// killTogether lets none of the processes act on another's death.
func killTogether(t *testing.T, processes ...testkit.Process) {
	t.Helper()
	for _, signal := range []os.Signal{syscall.SIGSTOP, os.Kill} {
		for _, p := range processes {
			check(t, p.Signal(signal))
		}
	}
}

func listens(alloc allocation) bool {
	conn, err := net.Dial("tcp", alloc.address())
	return err == nil && conn.Close() == nil
}

func isDead(p testkit.Process) bool { return !p.Alive() }

func awaitGone(t *testing.T, tree []testkit.Process) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint(tree, " are gone"), func() bool { return !slices.ContainsFunc(tree, testkit.Process.Alive) })
}

func wantEcho(t *testing.T, alloc allocation) {
	t.Helper()
	if !echoes(t, alloc, "first") {
		t.Fatalf("%v did not serve the call", alloc)
	}
}

// echoes calls a tool as a modern client, which needs no session.
func echoes(t *testing.T, alloc allocation, server string) bool {
	t.Helper()
	reply := post(t, alloc, server, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{
		"name":"echo","arguments":{"from":%q},"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, alloc.AllocID),
		http.Header{mcp.HeaderRevision: {"2026-07-28"}, mcp.HeaderMethod: {mcp.CallTool}, mcp.HeaderName: {"echo"}})
	return reply.status == http.StatusOK && strings.Contains(reply.body, `"structuredContent":{"from":"`+alloc.AllocID)
}

func wantSessionSticks(t *testing.T, owner, other allocation) {
	t.Helper()
	hello := post(t, owner, "first", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{
		"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`, http.Header{})
	for alloc, want := range map[allocation]int{owner: http.StatusOK, other: http.StatusNotFound} {
		got := post(t, alloc, "first", `{"jsonrpc":"2.0","id":2,"method":"ping"}`, http.Header{mcp.HeaderSession: {hello.session}})
		if got.status != want {
			t.Errorf("a session of %v, sent to %v: got %+v, want status %d", owner, alloc, got, want)
		}
	}
}

type reply struct {
	status        int
	session, body string
}

func post(t *testing.T, alloc allocation, server, message string, header http.Header) reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+alloc.address()+"/mcp/"+server, strings.NewReader(message))
	check(t, err)
	request.Header = header
	header.Set("Authorization", "Bearer "+token)
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	response, err := (&http.Client{Timeout: testkit.Patience}).Do(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return reply{response.StatusCode, response.Header.Get(mcp.HeaderSession), string(body)}
}
