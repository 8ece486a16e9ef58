package container

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/reserve"
)

// daemonVariables select the daemon or the storage, or lead to the files and
// programs that do. No other variable of the server's is written to disk.
const daemonVariables = `DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_API_VERSION
	CONTAINER_HOST CONTAINER_CONNECTION CONTAINER_SSHKEY CONTAINERS_CONF CONTAINERS_CONF_OVERRIDE CONTAINERS_STORAGE_CONF
	PODMAN_CONNECTIONS_CONF STORAGE_DRIVER STORAGE_OPTS SSH_AUTH_SOCK
	PATH HOME USERPROFILE APPDATA TMPDIR XDG_RUNTIME_DIR XDG_CONFIG_HOME XDG_DATA_HOME`

const maxOutput = 64 << 10

// An Engine is the way to the daemon that one start used.
type Engine struct {
	Path string `json:"path"`
	// Flags are those that preceded "run".
	Flags []string    `json:"flags,omitempty"`
	Env   environ.Env `json:"env,omitempty"`
	// Dir is what relative paths in Flags and Env start from.
	Dir string `json:"dir,omitempty"`
	// Marker is the start's. It labels the container, and lets a sweep find an
	// engine command that outlived us.
	Marker string `json:"marker"`
}

func (e Engine) label() string { return "mcpherd.start=" + e.Marker }

// run returns a command's stdout. When ctx ends, the command is killed.
func (e Engine) run(ctx context.Context, args ...string) (string, error) {
	return reserve.Use(func() (string, error) { return e.runOnce(ctx, args) })
}

func (e Engine) runOnce(ctx context.Context, args []string) (string, error) {
	name := cmdline.Program(e.Path) + " " + args[0]
	if ctx.Err() != nil {
		return "", fmt.Errorf("%s did not answer in time", name)
	}
	stdout, err := proc.NewCapture(maxOutput)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	defer stdout.Close()
	stderr, err := proc.NewCapture(maxOutput)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	defer stderr.Close()
	cmd := e.command(args)
	cmd.Stdout, cmd.Stderr = stdout.Pipe, stderr.Pipe
	child, err := proc.Start(cmd, proc.OwnGroup)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	defer child.Reap()

	select {
	case <-child.Exited():
		if exit := child.Exit(); !exit.Success {
			said, _ := stderr.Wait(ctx)
			return "", fmt.Errorf("%s %s: %s", name, exit.Description, printable.Line(string(said), 300))
		}
		if out, ok := stdout.Wait(ctx); ok {
			return string(out), nil
		}
	case <-ctx.Done():
	}
	child.SignalGroup(proc.Kill)
	child.ExitedWithin(time.Second)
	return "", fmt.Errorf("%s did not answer in time", name)
}

func (e Engine) command(args []string) *exec.Cmd {
	// A variable that the run lacked must be lacking here too.
	env := slices.Concat(environ.Env(os.Environ()).Safe().Without(strings.Fields(daemonVariables)...), e.Env)
	cmd := &exec.Cmd{Path: e.Path, Args: slices.Concat([]string{e.Path}, e.Flags, args), Env: env.With(proc.MarkerVariable, e.Marker)}
	if _, err := os.Stat(e.Dir); err == nil {
		cmd.Dir = e.Dir
	}
	return cmd
}
