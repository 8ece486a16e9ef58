// Command embed is a program with an mcpherd host inside. It keeps the host's
// settings in its own HCL file, brings its own idle policy, and talks to the
// servers through the Go MCP SDK's client.
//
//	go run . agent.hcl
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/builtin"
)

// agentFile is this program's own configuration. All in its mcp block is mcpherd's.
type agentFile struct {
	Tool string `hcl:"tool"`
	MCP  struct {
		Body hcl.Body `hcl:",remain"`
	} `hcl:"mcp,block"`
}

func main() {
	builtin.ServeIfPlugin()
	if len(os.Args) != 2 {
		log.Fatal("usage: embed FILE")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1], os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run calls the file's tool, waits for the policy to stop its server, and calls it again.
func run(ctx context.Context, path string, out io.Writer) (err error) {
	var file agentFile
	if err := hclsimple.DecodeFile(path, nil, &file); err != nil {
		return err
	}
	stops := make(chan shared.Event, 1)
	options := host.Options{IdlePolicy: payByWeight{}, Observer: func(e shared.Event) {
		if e.Kind == shared.EventStopped && e.Reason == reason {
			select {
			case stops <- e:
			default:
			}
		}
	}}
	cfg, diagnostics := host.DecodeConfig(file.MCP.Body, filepath.Dir(path), options)
	if diagnostics.HasErrors() {
		return errors.Join(diagnostics.Errs()...)
	}
	h, err := host.New(cfg, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close()) }()

	ours, theirs := net.Pipe()
	go func() { _ = h.Serve(ctx, theirs, theirs, host.Client{}) }() // Its end shows in the session.
	session, err := mcp.NewClient(&mcp.Implementation{Name: "embed"}, nil).Connect(ctx, &mcp.IOTransport{Reader: ours, Writer: ours}, nil)
	if err != nil {
		return err
	}
	defer session.Close()

	if err := call(ctx, session, file.Tool, out); err != nil {
		return err
	}
	select {
	case stop := <-stops:
		fmt.Fprintf(out, "%s was stopped: %s\n", stop.Server, stop.Reason)
	case <-ctx.Done():
		return ctx.Err()
	}
	return call(ctx, session, file.Tool, out)
}

func call(ctx context.Context, session *mcp.ClientSession, tool string, out io.Writer) error {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool})
	if err != nil {
		return err
	}
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			fmt.Fprintln(out, text.Text)
		}
	}
	return nil
}
