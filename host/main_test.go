package host_test

import (
	"context"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/transports/builtin"
)

// greeterArgument makes this test binary the server of the examples.
const greeterArgument = "greeter"

func TestMain(m *testing.M) {
	builtin.ServeIfPlugin()
	if len(os.Args) == 2 && os.Args[1] == greeterArgument {
		serveGreeter()
		return
	}
	dir, err := os.MkdirTemp("", "mcpherd")
	if err == nil {
		err = os.Setenv("MCPHERD_STATE_DIR", dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
	_ = os.RemoveAll(dir)
}

// greeter is the configuration of the examples.
func greeter() *config.Config {
	return &config.Config{Servers: []config.Server{{Label: "greeter", Transport: config.Stdio{Command: os.Args[0], Args: []string{greeterArgument}}}}}
}

type greeted struct {
	Name string `json:"name,omitempty"`
}

func serveGreeter() {
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet", Description: "Says hello"}, func(_ context.Context, _ *mcp.CallToolRequest, whom greeted) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.TrimSpace("hello " + whom.Name)}}}, nil, nil
	})
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
