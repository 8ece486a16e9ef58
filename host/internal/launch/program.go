package launch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// program says how to run a transport. One with no command is built in.
func (l *Launcher) program(p config.Plugin, server string, env environ.Env) (pluginrpc.Program, error) {
	program := pluginrpc.Program{Env: env.Safe(), Logger: l.Logger.With("server", server)}
	var err error
	if p.Command != "" {
		program.Path, err = exec.LookPath(p.Command)
		program.Args = append([]string{program.Path}, p.Args...)
		if err == nil && p.SHA256 != "" {
			_, err = verify(program.Path, p.SHA256)
		}
		return program, err
	}

	// A built-in plugin mostly sleeps, and one thread's worth of heap will do.
	program.Env = append(program.Env, "GOMAXPROCS=1")
	// It is this program again, so it reports data races and panics as we do.
	program.Env = append(program.Env, environ.Env(os.Environ()).Matching([]string{"GORACE", "GOTRACEBACK"})...)
	program.Args = []string{"mcpherd", builtin.Argument, p.Name, server}
	if l.Binary == "" {
		program.Path, err = proc.Self()
	} else {
		program.Path, err = exec.LookPath(l.Binary)
	}
	return program, err
}

// verify returns the file's digest, which must be want unless that is empty.
func verify(path, want string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	if want != "" && !strings.EqualFold(digest, want) {
		return "", fmt.Errorf("%s has sha256 %s, not the configured %s", path, digest, want)
	}
	return digest, nil
}

// programKey covers the program and, as it may be an interpreter, any file
// among its arguments.
func programKey(p config.Plugin) (string, error) {
	path, err := exec.LookPath(p.Command)
	if err != nil {
		return "", err
	}
	digest, err := verify(path, p.SHA256)
	parts := []string{digest}
	for _, arg := range p.Args {
		parts = append(parts, arg)
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			digest, _ := verify(arg, "")
			parts = append(parts, digest)
		}
	}
	return state.Hash(parts...), err
}
