package plugintest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

// requestVariable is in the request's environment, and not in the plugin's own.
// The echo server prints it on stderr.
const requestVariable = "PLUGINTEST_REQUEST"

// checkServerProcess applies only to a transport that ran the [Echo].
func checkServerProcess(r *rig) error {
	if err := r.connect(); err != nil {
		return err
	}
	text, err := os.ReadFile(r.pidFile)
	if errors.Is(err, fs.ErrNotExist) {
		r.t.Skip("the transport starts no server")
	}
	pid, _ := strconv.Atoi(string(text))
	server, ok := proc.Lookup(pid)
	if !ok || pid == 0 {
		return errors.Join(errors.New("the echo server is not running"), err)
	}
	if len(r.conn.(shared.ProcessReporter).Processes()) == 0 {
		return errors.New("the plugin reported no process id, so a host could lose the server if the plugin died")
	}
	if !r.eventually(func() bool { return strings.Contains(r.log.String(), requestVariable+"="+r.tree.Marker) }) {
		return errors.New("either the server did not get the request's environment, or its stderr did not reach the log")
	}

	server.Signal(proc.Kill)
	select {
	case msg, open := <-r.incoming:
		if open {
			return fmt.Errorf("the server's death should end the connection; got %s", describe(msg))
		}
		return r.stop()
	case <-time.After(r.patience):
		return errors.New("the server died, and the plugin did not end the connection")
	}
}

func checkStop(r *rig) error {
	if err := r.connect(); err != nil {
		return err
	}
	return r.stop()
}

func (r *rig) stop() error {
	if err := r.client.Stop(); err != nil {
		return fmt.Errorf("once its stdin ends, a plugin must clear up and exit with status 0: %w", err)
	}
	return r.awaitNoProcesses("the plugin's stop")
}

// checkHostDeath has another process be the host, and kills that. Unlike a stop,
// this also breaks the plugin's gRPC connection, stdout and stderr.
func checkHostDeath(r *rig) error {
	program, programErr := json.Marshal(r.program)
	request, requestErr := json.Marshal(r.request)
	var stderr bytes.Buffer
	host := exec.CommandContext(r.t.Context(), r.actor, "host", initialize)
	host.Stderr = &stderr
	stdin, stdinErr := host.StdinPipe()
	stdout, stdoutErr := host.StdoutPipe()
	if err := errors.Join(programErr, requestErr, stdinErr, stdoutErr); err != nil {
		return err
	}
	if err := host.Start(); err != nil {
		return err
	}
	defer time.AfterFunc(startLimit, func() { _ = host.Process.Kill() }).Stop()

	_, _ = stdin.Write(append(program, request...)) // If this fails, so does the read.
	var pluginPID int
	_, err := fmt.Fscanln(stdout, &pluginPID)
	r.follow(pluginPID)
	_ = host.Process.Kill()
	if exit := host.Wait(); err != nil {
		return fmt.Errorf("the host got no answer to initialize (%w): %s", exit, &stderr)
	}
	return r.awaitNoProcesses("the host's death")
}

func (r *rig) awaitNoProcesses(event string) error {
	var left []proc.Process
	var err error
	if r.eventually(func() bool { left, _, err = r.tree.Find(); return len(left) == 0 && err == nil }) || err != nil {
		return err
	}
	return fmt.Errorf("processes outlived %s by %s: %v", event, r.patience, left)
}
