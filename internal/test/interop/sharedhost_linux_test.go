//go:build interop

package interop

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

const (
	crowdSize = 10
	// crowdIdle is far longer than the crowd takes between two calls of a server.
	crowdIdle = 15 * time.Second
)

// A crowdServer is a real server, and a call that it can answer.
type crowdServer struct{ name, tool, arguments, answer string }

func crowdServers() []crowdServer {
	return []crowdServer{
		{"everything", "get-sum", `{"a":40,"b":2}`, "42"},
		{"filesystem", "read_text_file", `{"path":"note.txt"}`, note},
		{"memory", "read_graph", "{}", "entities"},
	}
}

// A crowd is ten clients in one project, each with an entry for each server.
type crowd struct {
	*testkit.Env
	t testing.TB
	// entries has the connections of all clients, by server.
	entries map[crowdServer][]*testkit.Peer
}

// newCrowd starts all entries at once.
func newCrowd(t testing.TB) *crowd {
	c := &crowd{Env: testkit.NewEnv(t), t: t, entries: map[crowdServer][]*testkit.Peer{}}
	c.Write("note.txt", note)
	var config strings.Builder
	commands := map[crowdServer][]string{}
	for _, s := range crowdServers() {
		script, err := filepath.Abs("node_modules/.bin/mcp-server-" + s.name)
		if err != nil {
			t.Fatal(err)
		}
		commands[s] = []string{"node", script}
		if s.name == "filesystem" {
			commands[s] = append(commands[s], c.Dir)
		}
		config.WriteString(stdioServer(s.name, commands[s], fmt.Sprintf("lifecycle { idle_timeout = %q }", crowdIdle)))
		commands[s] = []string{testkit.Binary(t), "connect", s.name}
	}
	c.WriteConfig(config.String())
	t.Cleanup(func() { c.Run(testkit.Binary(t), "stop") })

	for range crowdSize {
		for s, command := range commands {
			c.entries[s] = append(c.entries[s], c.Start(command[0], command[1:]...))
		}
	}
	for _, entries := range c.entries {
		for _, entry := range entries {
			entry.Initialize("")
			entry.ToolNames()
		}
	}
	return c
}

// work has every client call every server.
func (c *crowd) work() {
	for s, entries := range c.entries {
		for _, entry := range entries {
			if text := testkit.Text(entry.CallTool(s.tool, s.arguments)); !strings.Contains(text, s.answer) {
				c.t.Errorf("%s answered %q", s.name, text)
			}
		}
	}
}

func (c *crowd) processesWith(argument string) []testkit.Process {
	return slices.DeleteFunc(c.Processes(), func(p testkit.Process) bool {
		return !slices.ContainsFunc(p.Args(), func(arg string) bool { return strings.Contains(arg, argument) })
	})
}

// awaitIdle waits until only the host and the connect processes are left.
func (c *crowd) awaitIdle() {
	c.AwaitNoProcesses(append(c.processesWith("connect"), c.processesWith("on-demand-host")...)...)
}

func TestTenClientsRunThreeTreesAndNoneWhenIdle(t *testing.T) {
	for _, s := range crowdServers() {
		installed(t, "mcp-server-"+s.name)
	}
	c := newCrowd(t)
	c.work()
	for _, s := range crowdServers() {
		if servers := c.processesWith("mcp-server-" + s.name); len(servers) != 1 {
			t.Errorf("want one %s server, got %v", s.name, servers)
		}
	}
	hosts := c.processesWith("on-demand-host")
	if len(hosts) != 1 {
		t.Fatalf("want one host, got %v", hosts)
	}
	if trees := testkit.Descendants(t, hosts[0].PID); len(trees) != 2*len(crowdServers()) {
		t.Errorf("want a plugin and a server for each, got %v", trees)
	}

	c.awaitIdle()
	c.work()
}
