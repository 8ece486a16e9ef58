package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// A host is one mcpherd process, with its client.
type host struct {
	identity
	*client
	cmd    *exec.Cmd
	exited <-chan struct{}
	// doomed is set before a fault that the host is not to survive.
	doomed atomic.Bool
	// mayAbort says that it was denied threads, which Go does not survive.
	mayAbort bool
	// stop ends the calls, and returns once the last answer has been checked.
	stop func()
}

func (r *round) startHost(ctx context.Context) (*host, error) {
	args, err := r.hostArgs()
	if err != nil {
		return nil, err
	}
	stdin, in, inErr := os.Pipe()
	out, stdout, outErr := os.Pipe()
	stderr, logErr := os.OpenFile(r.path(hostLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	defer stdin.Close()
	defer stdout.Close()
	defer stderr.Close()
	if err := errors.Join(inErr, outErr, logErr); err != nil {
		return nil, err
	}

	h := &host{cmd: r.command(r.binary, args...), client: &client{
		tally: &r.tally, numbers: &r.numbers, prefixed: !r.alone, fail: r.fail,
		in: in, out: out, pending: map[int]call{}, served: map[int]bool{},
	}}
	h.cmd.Stdin, h.cmd.Stdout, h.cmd.Stderr = stdin, stdout, stderr
	h.cmd.SysProcAttr = r.placement()
	if h.identity, h.exited, err = r.census.start(h.cmd); err != nil {
		return nil, err
	}
	r.tally.hosts.Add(1)

	calling, stopCalling := context.WithCancel(ctx)
	read := make(chan struct{})
	h.stop = func() {
		stopCalling()
		<-read
		_, _ = in.Close(), out.Close() // A fault may have closed them.
	}
	go h.callSteadily(calling, r.servers)
	go func() {
		defer close(read)
		h.read()
	}()
	go func() {
		<-h.exited
		if !h.doomed.Load() {
			r.fail(hostsGoneAwry.brokenf("it ended unasked: %v", h.cmd.ProcessState))
		}
		stopCalling()
	}()
	return h, nil
}

func (h *host) awaitExit(ctx context.Context) error {
	if err := awaitExit(ctx, "the host", h.exited); err != nil {
		return err
	}
	// Go exits with 2 after a panic.
	if h.cmd.ProcessState.ExitCode() > 1 && !h.mayAbort {
		return hostsGoneAwry.brokenf("it ended with %v", h.cmd.ProcessState)
	}
	return nil
}

func (h *host) wasKilled() bool {
	return !h.cmd.ProcessState.Exited() || h.cmd.ProcessState.ExitCode() > 1
}

// command runs in the lane's folder, and sees nothing of the user's.
func (r *round) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = r.home
	cmd.Env = []string{"HOME=" + r.home, "TMPDIR=" + r.home, "MCPHERD_STATE_DIR=" + r.stateDir(), serverVariable + "=1"}
	return cmd
}

func (r *round) stateDir() string {
	if r.ownState {
		return r.path(ownStateDir)
	}
	return filepath.Join(r.dir, "state")
}

// placement makes a host or a decoy the leader of a group.
func (r *round) placement() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: r.ownSessions, Setpgid: !r.ownSessions}
}

// serverArgs never change. The shape is in a file, which a fault can rewrite.
func (r *round) serverArgs(s serverPlan) []string {
	return []string{"-journal", r.path(journalFile), "-flag-file", r.path(s.name + ".flags")}
}

// shape sets how the server behaves from its next start on.
func (r *round) shape(s serverPlan, more ...string) error {
	draft := r.path("draft")
	if err := os.WriteFile(draft, []byte(strings.Join(slices.Concat(s.flags, more), "\n")), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, r.path(s.name+".flags"))
}

func (r *round) hostArgs() ([]string, error) {
	if s := r.servers[0]; r.alone {
		return append([]string{
			"run", "--name", s.name, "--transport", s.transport,
			"--idle-timeout", idleTimeout.String(), "--max-lifetime", maxLifetime.String(),
			"--connect-timeout", connectTimeout.String(), "--timeout", callTimeout.String(),
			"--", r.server,
		}, r.serverArgs(s)...), nil
	}
	config := fmt.Appendf(nil, `defaults {
  connect_timeout = %q
  timeout         = %q
  lifecycle {
    idle_timeout = %q
    max_lifetime = %q
    stop_grace   = %q
  }
}
`, connectTimeout, callTimeout, idleTimeout, maxLifetime, stopGrace)
	for _, s := range r.servers {
		args := strings.ReplaceAll(fmt.Sprintf("%q", r.serverArgs(s)), `" "`, `", "`)
		config = fmt.Appendf(config, `server %q {
  transport %q {
    command = %q
    args    = %s
    env     = { %s = "1" }
  }
}
`, s.name, s.transport, r.server, args, serverVariable)
	}
	path := r.path("config.hcl")
	return []string{"serve", "--stdio", "--config", path}, os.WriteFile(path, config, 0o600)
}
