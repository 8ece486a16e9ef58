// Command demo shows what mcpherd is for. It plays an MCP client, runs a server
// with a heavy child through the given mcpherd binary, and prints the real
// processes at each step. It is also that server, and that child.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const (
	idleTimeout = "3s"
	patience    = 20 * time.Second
)

func main() {
	var err error
	switch {
	case len(os.Args) != 2:
		err = errors.New("usage: demo PATH-TO-MCPHERD")
	case os.Args[1] == "server":
		err = runServer()
	case os.Args[1] == "browser":
		runBrowser()
	default:
		err = runDemo(os.Args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	session *mcp.ClientSession
	host    proc.ID
	// seen holds every process that was ever below the host, wherever it is now.
	seen []proc.ID
}

func runDemo(mcpherd string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	state, err := os.MkdirTemp("", "mcpherd-demo")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(state) }()

	fmt.Printf("$ mcpherd run --idle-timeout %s -- demo server\n", idleTimeout)
	cmd := exec.Command(mcpherd, "run", "--idle-timeout", idleTimeout, "--", self, "server")
	cmd.Env = append(os.Environ(), "MCPHERD_STATE_DIR="+state)
	client := mcp.NewClient(&mcp.Implementation{Name: "demo"}, nil)
	session, err := client.Connect(context.Background(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	host, _ := proc.Lookup(cmd.Process.Pid)
	d := &demo{session: session, host: host.ID}

	for i, step := range []struct {
		title string
		run   func() error
	}{
		{"A call opens a browser, which detaches itself and ignores SIGTERM.", d.call},
		{"Nobody calls for " + idleTimeout + ".", d.awaitNothing},
		{"The tools are still listed, and that starts nothing.", d.list},
		{"The next call just works.", d.call},
		{"kill -9 of mcpherd itself.", d.killHost},
	} {
		fmt.Printf("\n%d. %s\n", i+1, step.title)
		if err := step.run(); err != nil {
			return err
		}
		d.show()
	}
	return nil
}

func (d *demo) call() error {
	result, err := d.session.CallTool(context.Background(), &mcp.CallToolParams{Name: "open_page"})
	if err != nil {
		return err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return errors.New(text)
	}
	fmt.Printf("   result: %s\n", text)
	return nil
}

func (d *demo) list() error {
	list, err := d.session.ListTools(context.Background(), nil)
	if err != nil {
		return err
	}
	for _, tool := range list.Tools {
		fmt.Printf("   tool: %s\n", tool.Name)
	}
	return nil
}

func (d *demo) killHost() error {
	d.host.Signal(proc.Kill)
	return d.awaitNothing()
}

func (d *demo) awaitNothing() error {
	began := time.Now()
	for len(d.processes()) > 0 {
		if time.Since(began) > patience {
			return fmt.Errorf("still running after %s: %v", patience, d.processes())
		}
		time.Sleep(20 * time.Millisecond)
	}
	fmt.Printf("   all gone after %.1f s\n", time.Since(began).Seconds())
	return nil
}

func (d *demo) processes() []proc.Process {
	var below []proc.Process
	for _, p := range proc.Descendants(append([]proc.ID{d.host}, d.seen...)...) {
		if p.ID != d.host {
			below = append(below, p)
		}
	}
	d.seen = proc.IDs(below)
	return below
}

func (d *demo) show() {
	processes := d.processes()
	for i, p := range processes {
		role := p.Name
		if args := proc.Args(p.PID); len(args) == 2 {
			role = args[1]
		}
		fmt.Printf("   %7d  %-15s %8s\n", p.PID, role, humanize.IBytes(proc.Memory(processes[i:i+1])))
	}
	fmt.Printf("   => %d processes, %s\n", len(processes), humanize.IBytes(proc.Memory(processes)))
}
