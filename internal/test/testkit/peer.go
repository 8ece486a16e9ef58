package testkit

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"time"
)

// A Peer is a running command, with a [Client] on its stdin and stdout. When
// the test ends, it gets EOF and must exit.
type Peer struct {
	*Client

	Process Process

	cmd    *exec.Cmd
	stdin  io.Closer
	stderr string // a file: unlike a pipe, descendants that hold it delay nothing
	exited chan struct{}
}

// Start starts [Env.Command].
func (e *Env) Start(program string, args ...string) *Peer {
	e.t.Helper()
	return e.StartCommand(e.Command(program, args...))
}

// StartCommand starts a command whose stdin and stdout are unset.
func (e *Env) StartCommand(cmd *exec.Cmd) *Peer {
	t := e.t
	t.Helper()
	stderr := must(t, func() (*os.File, error) { return os.CreateTemp(e.Dir, "stderr") })
	defer stderr.Close()
	if cmd.Stderr == nil {
		cmd.Stderr = stderr
	}
	stdin := must(t, cmd.StdinPipe)
	// Wait would close a StdoutPipe, and lose the last answer.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer childStdout.Close()
	cmd.Stdout = childStdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Peer{Client: NewClient(t, stdout, stdin), cmd: cmd, stdin: stdin, stderr: stderr.Name(), exited: make(chan struct{})}
	p.Process, _ = Lookup(cmd.Process.Pid)
	e.Track(p.Process)
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		e.Processes() // note its descendants while they still are that
		p.finish()
		_ = stdout.Close()
	})
	return p
}

func (p *Peer) finish() {
	p.CloseStdin()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Errorf("still running %v after EOF: %v", Patience, p.Process)
		p.Kill()
	}
	if stderr := p.Stderr(); p.t.Failed() && stderr != "" {
		p.t.Logf("stderr of %v:\n%s", p.cmd, stderr[max(0, len(stderr)-8<<10):])
	}
}

// CloseStdin sends EOF.
func (p *Peer) CloseStdin() { _ = p.stdin.Close() }

// Kill sends SIGKILL to the command alone, and waits for it.
func (p *Peer) Kill() {
	p.t.Helper()
	_ = p.cmd.Process.Kill()
	p.Wait()
}

// Wait waits for the command's exit status, which is -1 after a fatal signal.
func (p *Peer) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("still running after %v: %v", Patience, p.Process)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stderr returns what the command has written there so far.
func (p *Peer) Stderr() string {
	data, _ := os.ReadFile(p.stderr)
	return string(data)
}

// An Outcome is what a finished command left.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

// Run runs [Env.Command] to its end, with an empty stdin.
func (e *Env) Run(program string, args ...string) Outcome {
	e.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := e.Command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		e.t.Fatal(err)
	}
	deadline := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait()
	if !deadline.Stop() {
		e.t.Fatalf("%v was killed after %v; stderr:\n%s", cmd, Patience, &stderr)
	}
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
