package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const browserSize = 300 << 20

// runServer is an ordinary MCP server with an ordinary fault: it never closes
// the browser that it opens.
func runServer() error {
	server := mcp.NewServer(&mcp.Implementation{Name: "leaky"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "open_page", Description: "Open a page in a new browser"}, openPage)
	return server.Run(context.Background(), &mcp.StdioTransport{})
}

func openPage(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(self, "browser")
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	browser, err := proc.Start(cmd, proc.OwnSession)
	if err != nil {
		return nil, nil, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return nil, nil, fmt.Errorf("the browser did not start: %w", err)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf("opened in browser %d", browser.PID)}}}, nil, nil
}

// runBrowser holds memory, and gives up by itself after a while in case the demo fails.
func runBrowser() {
	signal.Ignore(syscall.SIGTERM)
	pages := bytes.Repeat([]byte{1}, browserSize)
	fmt.Println("ready")
	time.Sleep(2 * time.Minute)
	runtime.KeepAlive(pages)
}
