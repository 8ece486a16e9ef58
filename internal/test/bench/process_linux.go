package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A process is a program under test, with all that it starts.
type process struct {
	*proc.Child
	stdin, stdout *os.File
}

func (b *bench) start(command ...string) *process {
	inRead, inWrite, err := os.Pipe()
	check(err)
	outRead, outWrite, err := os.Pipe()
	check(err)
	defer inRead.Close()
	defer outWrite.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Dir = inRead, outWrite, b.dir
	cmd.Env = append(environ.Env(os.Environ()).Without("npm_*", "NPM_*", "NODE_*", "XDG_*"), "HOME="+b.dir, "MCPHERD_STATE_DIR="+b.stateDir(), "MCPHERD_CONFIG="+b.configPath())
	return &process{Child: must(proc.Start(cmd, proc.OwnSession)), stdin: inWrite, stdout: outRead}
}

func (p *process) stop() {
	tree := proc.Tree{Leader: p.ID, Known: proc.IDs(proc.Descendants(p.ID))}
	_ = p.stdin.Close()
	p.Signal(proc.Terminate)
	p.ExitedWithin(10 * time.Second)
	err := proc.Sweep{Tree: tree}.Run()
	p.Reap()
	_ = p.stdout.Close()
	check(err)
}

// complete runs a command to its end.
func (b *bench) complete(command ...string) {
	p := b.start(command...)
	defer p.stop()
	output := must(io.ReadAll(p.stdout))
	if exit := p.Exit(); !exit.Success {
		check(fmt.Errorf("%v %s: %.2000s", command, exit.Description, output))
	}
}

func (b *bench) stateDir() string   { return filepath.Join(b.dir, "state") }
func (b *bench) configPath() string { return filepath.Join(b.dir, "config.hcl") }

// configure writes a file of n trivial servers, s0 and so on, with that many tools each.
func (b *bench) configure(servers, tools int, settings string) {
	var hcl strings.Builder
	for i := range servers {
		fmt.Fprintf(&hcl, "server \"s%d\" {\n transport \"stdio-watchdog\" {\n command = %q\n args = [\"server\", %d, %d]\n}\n%s\n}\n", i, b.parts, tools, i, settings)
	}
	check(os.WriteFile(b.configPath(), []byte(hcl.String()), 0o600))
}

// A site is a running serve.
type site struct {
	*process
	url, token string
}

func (b *bench) serve() site {
	address := freeAddress()
	p := b.start(b.mcpherd, "serve", "--listen", address)
	awaitListener(address)
	token := must(os.ReadFile(filepath.Join(b.stateDir(), "listener-token")))
	return site{process: p, url: "http://" + address, token: strings.TrimSpace(string(token))}
}

// serveSocket runs the shared host with no listener, as connect would start it.
func (b *bench) serveSocket() *process {
	p := b.start(b.mcpherd, "serve")
	await("the host's socket", func() bool {
		sockets, _ := filepath.Glob(filepath.Join(b.stateDir(), "hosts", "*.sock"))
		return len(sockets) > 0
	})
	return p
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func awaitListener(address string) {
	await(address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// field sums a figure over the files that match a pattern in a process's /proc folder.
func field(pid int, pattern, name string) (sum float64) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/%s", pid, pattern))) {
		text, _ := os.ReadFile(path) // A thread may have ended.
		_, rest, _ := strings.Cut(string(text), "\n"+name+":")
		var figure float64
		_, _ = fmt.Sscan(rest, &figure)
		sum += figure
	}
	return sum
}

func pss(pid int) float64       { return 1024 * field(pid, "smaps_rollup", "Pss") }
func anonymous(pid int) float64 { return 1024 * field(pid, "smaps_rollup", "Anonymous") }

// ownPSS is that of the processes and their descendants, less the trivial servers.
func ownPSS(processes ...*process) (sum float64) {
	for _, p := range processes {
		for _, member := range proc.Descendants(p.ID) {
			if member.Name != "parts" {
				sum += pss(member.PID)
			}
		}
	}
	return sum
}
