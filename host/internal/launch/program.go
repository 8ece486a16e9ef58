package launch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	schemaTimeout = 10 * time.Second
	schemaVersion = 1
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

type storedSchema struct {
	Version int           `json:"version"`
	Schema  shared.Schema `json:"schema"`
}

// BuiltinSchema returns the schema of a built-in transport, which takes no process.
func BuiltinSchema(name string) (shared.Schema, error) {
	schema, ok := builtin.Schema(name)
	if !ok {
		return schema, fmt.Errorf("unknown transport %q", name)
	}
	return schema, nil
}

// Schema returns a transport's schema. A third-party plugin is run only if its
// program has changed since it was last asked.
func (l *Launcher) Schema(ctx context.Context, p config.Plugin) (shared.Schema, error) {
	if p.Command == "" {
		return BuiltinSchema(p.Name)
	}
	key, err := programKey(p)
	if err != nil {
		return shared.Schema{}, err
	}
	path := filepath.Join(l.StateDir, "schemas", key+".json")
	var stored storedSchema
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &stored) == nil && stored.Version == schemaVersion {
		return stored.Schema, nil
	}

	schema, err := l.askSchema(ctx, p)
	if err != nil {
		return schema, err
	}
	if data, err := json.Marshal(storedSchema{schemaVersion, schema}); err == nil && state.MakeDir(filepath.Dir(path)) == nil {
		_ = state.WriteDisposable(path, data) // It is only a cache.
	}
	return schema, nil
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

func (l *Launcher) askSchema(ctx context.Context, p config.Plugin) (shared.Schema, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, schemaTimeout, fmt.Errorf("no answer within %s", schemaTimeout))
	defer cancel()
	defer context.AfterFunc(l.closing, cancel)()
	process := l.New(Spec{Label: "plugin " + p.Name, Key: state.Hash(p.Command), Plugin: p, Env: os.Environ()})
	var schema shared.Schema
	err := process.startPlugin(ctx)
	if err == nil {
		schema, err = process.client.Schema(ctx)
	}
	return schema, errors.Join(err, process.Stop("its schema was read"))
}
