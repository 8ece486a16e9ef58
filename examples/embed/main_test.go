package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/builtin"
)

// The test binary is also the plugin, and the server.
func TestMain(m *testing.M) {
	builtin.ServeIfPlugin()
	if len(os.Args) == 2 && os.Args[1] == "server" {
		server := mcp.NewServer(&mcp.Implementation{Name: "pid"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "pid"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(os.Getpid())}}}, nil, nil
		})
		if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

func TestThePolicyStopsTheServerAndTheNextCallStartsAnother(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("MCPHERD_STATE_DIR", dir)
	t.Setenv("HOME", dir)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	sample, err := os.ReadFile("agent.hcl")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "agent.hcl")
	offline := strings.NewReplacer(`"npx"`, fmt.Sprintf("%q", self), `"-y", "@modelcontextprotocol/server-memory"`, `"server"`,
		"read_graph", "pid", `"10s"`, `"500ms"`)
	if err := os.WriteFile(path, []byte(offline.Replace(string(sample))), 0o600); err != nil {
		t.Fatal(err)
	}

	var out strings.Builder
	if err := run(t.Context(), path, &out); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 3 || lines[1] != "memory was stopped: "+reason || lines[0] == lines[2] {
		t.Errorf("want two pids with a stop between them, got %q", lines)
	}
}

func TestAHeavyServerGetsLessTime(t *testing.T) {
	now := time.Now()
	idle := shared.Snapshot{Limits: shared.Limits{IdleTimeout: time.Minute}, Now: now, LastUsed: now.Add(-40 * time.Second)}
	for memory, want := range map[uint64]shared.Action{0: shared.Keep, allowance: shared.Keep, 2 * allowance: shared.Stop} {
		idle.Memory = memory
		if got := (payByWeight{}).CheckIdle(idle).Action; got != want {
			t.Errorf("with %d bytes: got action %d, want %d", memory, got, want)
		}
	}
}
