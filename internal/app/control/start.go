package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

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

const (
	// startPatience covers an old host's last calls and stop, and the new one's start.
	startPatience = time.Minute
	pollPause     = 5 * time.Millisecond
)

// Open is [Place.Ask] for a request that keeps its connection. It starts the
// host if none runs, or if the one that does is of an older binary.
func (p Place) Open(ctx context.Context, req Request) (net.Conn, Reply, error) {
	// A session that has been running for a while is no news of what is installed.
	req.Upgrade = !req.Resumed
	conn, reply, err := p.open(ctx, req)
	if !errors.Is(err, ErrNoHost) && !reply.Outdated {
		return conn, reply, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, fmt.Errorf("the shared host did not start within %s; see %s", startPatience, p.LogPath()))
	defer cancel()
	// Of many that come here at once, one starts the host and the rest find it.
	lock, err := p.lockStart(ctx)
	if err != nil {
		return nil, Reply{}, err
	}
	defer lock.Close()

	var started *startedHost
	for ; ctx.Err() == nil; time.Sleep(pollPause) {
		conn, reply, err = p.open(ctx, req)
		switch {
		case reply.Outdated:
			_, _ = p.Ask(ctx, Request{Op: Yield}) // If it will not, we run out of time.
		case !errors.Is(err, ErrNoHost):
			return conn, reply, err
		case started != nil && !started.Alive():
			return nil, Reply{}, fmt.Errorf("the shared host could not start:\n%s", started.log())
		case started == nil && !p.hostLives():
			req.Upgrade = false // What we start is what is installed, even if we are not.
			if started, err = p.startHost(); err != nil {
				return nil, Reply{}, err
			}
		}
	}
	return nil, Reply{}, context.Cause(ctx)
}

func (p Place) lockStart(ctx context.Context) (*flock.Flock, error) {
	lock := flock.New(p.startLock())
	if _, err := lock.TryLockContext(ctx, pollPause); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return lock, nil
}

// hostLives is true also of a host that is stopping its servers. Only a holder of
// the start lock may ask, or it could get in the way of a host that is starting.
func (p Place) hostLives() bool {
	lock := flock.New(p.hostLock())
	defer lock.Close()
	free, _ := lock.TryLock()
	return !free
}

type startedHost struct {
	proc.ID
	logPath  string
	logStart int64
}

func (p Place) startHost() (*startedHost, error) {
	started := &startedHost{logPath: p.LogPath()}
	if info, err := os.Stat(started.logPath); err == nil {
		started.logStart = info.Size()
	}
	cmd, err := p.command(DetachCommand)
	if err != nil {
		return nil, err
	}
	output, err := cmd.CombinedOutput()
	pid, badPID := strconv.Atoi(strings.TrimSpace(string(output)))
	if err = cmp.Or(err, badPID); err != nil {
		return nil, fmt.Errorf("starting the shared host: %w: %s", err, output)
	}
	process, _ := proc.Lookup(pid)
	started.ID = process.ID
	return started, nil
}

// command runs the binary that is installed now, which after an upgrade is not
// the one that we are.
func (p Place) command(name string) (*exec.Cmd, error) {
	path, err := os.Executable()
	if _, missing := os.Stat(path); err != nil || missing != nil {
		if path, err = proc.Self(); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(path, name, "--config", p.Config)
	// With a server's marker, the host would be swept away with that server.
	cmd.Env = environ.Env(os.Environ()).Without(proc.MarkerVariable).With(state.DirVariable, p.StateDir)
	return cmd, nil
}

// Detach is the work of [DetachCommand]. It prints the host's pid.
func (p Place) Detach(out io.Writer) error {
	cmd, err := p.command(HostCommand)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.LogPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stderr = log
	sealDescriptors()
	if err := detach(cmd); err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, cmd.Process.Pid)
	return err
}

// log returns what the host has logged.
func (h *startedHost) log() string {
	data, _ := os.ReadFile(h.logPath)
	if int64(len(data)) >= h.logStart {
		data = data[h.logStart:]
	}
	return strings.TrimSpace(string(data))
}
