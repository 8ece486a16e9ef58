package secret

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const (
	// MaxSize is that of the largest value.
	MaxSize = 64 << 10
	// maxEncoded is more than that takes as UTF-16, with a mark and a line break.
	maxEncoded = 2*MaxSize + 8
	// lastWords is how long a pipe is read after the command has ended. An agent that
	// it started may hold the pipe open.
	lastWords = time.Second
)

// Decode takes a value as a program prints it: without its last line break, or the
// byte order mark that a shell adds.
func Decode(r io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxEncoded))
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(raw)
	switch value := strings.TrimRight(string(text), "\n"); {
	case len(raw) == maxEncoded || len(value) > MaxSize:
		return "", fmt.Errorf("the value is over the limit of %d bytes", MaxSize)
	case err != nil:
		return "", errors.New("the value is not UTF-8 or UTF-16 text")
	default:
		return value, nil
	}
}

// run returns errors that read on from "its command", and never quote stdout.
func run(ctx context.Context, s config.Secret, env environ.Env, stateDir string) (string, error) {
	limit := cmp.Or(s.Timeout, config.DefaultSecretTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %s", limit))
	defer cancel()
	stdout, err := proc.NewCapture(maxEncoded)
	if err != nil {
		return "", fmt.Errorf("cannot be run: %w", err)
	}
	defer stdout.Close()
	stderr, err := proc.NewCapture(maxEncoded)
	if err != nil {
		return "", fmt.Errorf("cannot be run: %w", err)
	}
	defer stderr.Close()

	cmd := exec.Command(lookPath(s.Command, env), s.Args...)
	// A client's folder may be a stranger's repository, with settings for the command.
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = append([]string{}, env...), string(filepath.Separator), stdout.Pipe, stderr.Pipe
	exit, err := contain(ctx, cmd, stateDir, "secret "+s.Name)
	if err != nil {
		return "", fmt.Errorf("cannot be run: %w", err)
	}
	if ctx.Err() != nil {
		return "", fmt.Errorf("was stopped: %w", context.Cause(ctx))
	}
	if !exit.Success {
		complaint, _ := printed(stderr)
		return "", fmt.Errorf("%s: %s", exit.Description, printable.Line(cmp.Or(complaint, "it did not say why"), 400))
	}
	value, err := printed(stdout)
	if err != nil || value == "" {
		return "", fmt.Errorf("gave no secret: %w", cmp.Or(err, errors.New("it printed nothing")))
	}
	return value, nil
}

// lookPath searches the client's PATH. For a name that is not there, exec tries our own.
func lookPath(command string, env environ.Env) string {
	if filepath.Base(command) != command {
		return command
	}
	return cmp.Or(environ.LookIn(env.Path(), command), command)
}

// printed is for when the command has ended.
func printed(stream *proc.Capture) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	raw, _ := stream.Wait(ctx)
	return Decode(bytes.NewReader(raw))
}
