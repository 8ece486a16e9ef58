package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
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
		server := mcp.NewServer(&mcp.Implementation{Name: "memory"}, nil)
		for _, name := range []string{"delete_entities", "read_graph"} {
			mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: os.Getenv("MEMORY_FILE_PATH")}}}, nil, nil
			})
		}
		if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

func TestOneToolIsCalledAndAuditedAndTheOtherDenied(t *testing.T) {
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
	offline := strings.NewReplacer(`"npx"`, fmt.Sprintf("%q", self), `"-y", "@modelcontextprotocol/server-memory"`, `"server"`)
	if err := os.WriteFile(path, []byte(offline.Replace(string(sample))), 0o600); err != nil {
		t.Fatal(err)
	}

	var out strings.Builder
	err = run(t.Context(), path, []string{"memory__read_graph", "memory__delete_entities"}, &out)
	if err == nil || err.Error() != "delete_entities is denied" {
		t.Errorf("got %v", err)
	}
	want := fmt.Sprintf(`tool: memory__delete_entities
tool: memory__read_graph
audit: "read_graph" ok
memory__read_graph: %q
memory__delete_entities: ""
`, os.TempDir()+"/memory.jsonl")
	if got := regexp.MustCompile(` in \S+s\n`).ReplaceAllString(out.String(), "\n"); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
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
