package http

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	callTool   = `{"jsonrpc":"2.0","id":"c","method":"tools/call","params":{"name":"tool","arguments":{}%s}}`
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

// serveSDK runs the Go SDK's server with one tool, whose result is run's text.
func serveSDK(t *testing.T, options mcp.StreamableHTTPOptions, run func(context.Context, *mcp.CallToolRequest) string) (*mcp.Server, string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "tool"}, func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, req)}}}, nil, nil
	})
	return server, serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options).ServeHTTP).URL
}

func TestSDKSession(t *testing.T) {
	// With JSON answers, the server's own request takes the standalone stream.
	for name, jsonAnswers := range map[string]bool{"events": false, "JSON": true} {
		t.Run(name, func(t *testing.T) {
			server, url := serveSDK(t, mcp.StreamableHTTPOptions{JSONResponse: jsonAnswers}, func(ctx context.Context, req *mcp.CallToolRequest) string {
				return fmt.Sprint("pinged: ", req.Session.Ping(ctx, nil))
			})
			p := connect(t, url, "")
			p.openSession()
			p.send(initialized)
			call := p.send(fmt.Sprintf(callTool, ""))
			carrier := call
			if jsonAnswers {
				carrier = 0
			}
			id := rawjson.Value(p.expect(carrier, `"ping"`)).Get("id")
			p.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{}}`, id))
			p.expect(call, "nil")

			_ = p.conn.Close()
			if sessions := slices.Collect(server.Sessions()); len(sessions) > 0 {
				t.Error("the session outlived Close")
			}
		})
	}
}

func TestSDKResumptionAndExpiry(t *testing.T) {
	server, url := serveSDK(t, mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}, func(_ context.Context, req *mcp.CallToolRequest) string {
		req.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: 10 * time.Millisecond})
		return "resumed"
	})
	p := connect(t, url, "")
	p.openSession()
	p.send(initialized)
	p.expect(p.send(fmt.Sprintf(callTool, "")), "resumed")

	for session := range server.Sessions() {
		_ = session.Close()
	}
	p.expectFailure(p.send(ping), shared.Failure{Kind: shared.SessionExpired, NotRun: true})
}

func TestSDKModern(t *testing.T) {
	_, url := serveSDK(t, mcp.StreamableHTTPOptions{Stateless: true}, func(context.Context, *mcp.CallToolRequest) string { return "ran" })
	p := connect(t, url, "")
	p.expect(p.send(`{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{`+modernMeta+`}}`, "Mcp-Method", "server/discover"), "supportedVersions")

	p.revision = modern
	call := fmt.Sprintf(callTool, ","+modernMeta)
	p.expect(p.send(call, "Mcp-Method", "tools/call", "Mcp-Name", "tool"), `"ran"`)
	p.expect(p.send(call, "Mcp-Method", "tools/call", "Mcp-Name", "other"), "-32020")
}
