package host_test

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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

func serveGreeter() {
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello"}}}, nil, nil
	})
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
