package control

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// The hidden commands by which a host is started on demand: the first starts the
// second and exits, so that the host is no descendant of any client.
const (
	DetachCommand = "detach-host"
	HostCommand   = "on-demand-host"
)

// Ready is the last that [HostCommand] writes to stdout. Until then it copies its
// log there, so that a failure to start is heard of even on a full disk.
const Ready = "\x00"

type startedHost struct {
	proc.ID
	// lastWords are those of a host that never got ready.
	lastWords string
	logPath   string
	logStart  int64
}

func (p Place) startHost(ctx context.Context, successor string) (*startedHost, error) {
	started := &startedHost{logPath: p.LogPath()}
	if info, err := os.Stat(started.logPath); err == nil {
		started.logStart = info.Size()
	}
	cmd, err := p.command(ctx, successor, DetachCommand)
	if err != nil {
		return nil, err
	}
	output, err := cmd.CombinedOutput()
	first, rest, _ := strings.Cut(string(output), "\n")
	pid, badPID := strconv.Atoi(strings.TrimSpace(first))
	if err = cmp.Or(context.Cause(ctx), err, badPID); err != nil {
		return nil, fmt.Errorf("starting the shared host: %w: %s", err, output)
	}
	process, _ := proc.Lookup(pid)
	started.ID, started.lastWords = process.ID, strings.TrimSpace(rest)
	return started, nil
}

// command runs the binary that is installed now, which after an upgrade is not
// the one that we are.
func (p Place) command(ctx context.Context, successor, name string) (cmd *exec.Cmd, err error) {
	path := successor
	if !exists(path) {
		path, _ = os.Executable()
	}
	if !exists(path) {
		if path, err = proc.Self(); err != nil {
			return nil, err
		}
	}
	cmd = exec.CommandContext(ctx, path, name, "--config", p.Config)
	// With a server's marker, the host would be swept away with that server.
	cmd.Env = environ.Env(os.Environ()).Without(proc.MarkerVariable).With(state.DirVariable, p.StateDir)
	return cmd, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Detach is the work of [DetachCommand]. It prints the host's pid, and then the
// host's log if that exits before it is [Ready].
func (p Place) Detach(out io.Writer) error {
	cmd, err := p.command(context.Background(), "", HostCommand)
	if err != nil {
		return err
	}
	// A host can do without it.
	if crashes, err := os.OpenFile(p.crashPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		defer crashes.Close()
		cmd.Stderr = crashes
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	cmd.Stdout = w
	sealDescriptors()
	err = detach(cmd)
	_ = w.Close()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, cmd.Process.Pid)
	if log, err := bufio.NewReader(r).ReadString(Ready[0]); err != nil {
		fmt.Fprint(out, log)
	}
	return nil
}

// log returns what the host has logged.
func (h *startedHost) log() string {
	data, _ := os.ReadFile(h.logPath)
	if int64(len(data)) >= h.logStart {
		data = data[h.logStart:]
	}
	return cmp.Or(h.lastWords, strings.TrimSpace(string(data)), "it ended without a word, and "+h.logPath+" has none")
}
