package stdio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"github.com/mcpherd/mcpherd/internal/process/container"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/internal/bypass"
	"github.com/mcpherd/mcpherd/transports/internal/sandbox"
)

// settings is the JSON form of the two stdio schemas, but for pass_env, which
// the host has applied already.
type settings struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	EnvFile string            `json:"env_file"`
	Cwd     string            `json:"cwd"`
	Spare   []string          `json:"spare"`

	MalwareCheck bool `json:"malware_check"`
	KeepLauncher bool `json:"keep_launcher"`

	Sandbox *sandbox.Policy `json:"sandbox"`
}

func parseSettings(req shared.ConnectRequest) (settings, error) {
	var s settings
	if err := json.Unmarshal(req.Settings, &s); err != nil {
		return s, fmt.Errorf("reading the transport's settings: %w", err)
	}
	return s, nil
}

// A plan is what to spawn, and what a sweep will need to know of it.
type plan struct {
	cmd   *exec.Cmd
	notes ledger.Notes
	pkg   *bypass.Package
	start starter
}

func (s settings) plan(ctx context.Context, req shared.ConnectRequest) (plan, error) {
	if len(s.Spare) > 0 && runtime.GOOS == "windows" {
		return plan{}, errors.New("spare does not work on Windows, where nothing can leave the server's job object")
	}
	cmd, err := s.resolve(req)
	if err != nil {
		return plan{}, err
	}
	box, err := s.confine(cmd, req)
	if err != nil {
		return plan{}, err
	}
	pkg, err := s.choosePackage(ctx, cmd, req, box)
	if err != nil {
		return plan{}, err
	}
	notes := ledger.Notes{Spare: s.Spare, Container: container.Track(cmd)}
	planned := plan{cmd: cmd, notes: notes, pkg: pkg, start: proc.Start}
	if box != nil {
		planned.start = box.Start
	}
	return planned, adaptCommand(cmd)
}

func (s settings) resolve(req shared.ConnectRequest) (*exec.Cmd, error) {
	dir := cmp.Or(s.Cwd, req.Dir)
	if info, err := os.Stat(cmp.Or(dir, ".")); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working directory %s is not a folder", dir)
	}
	env, err := s.environment(req.Env)
	if err != nil {
		return nil, err
	}
	path, env, err := lookUp(s.Command, dir, env)
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{Path: path, Args: append([]string{path}, s.Args...), Dir: dir, Env: env}, nil
}

func (s settings) environment(base environ.Env) (environ.Env, error) {
	declared := map[string]string{}
	if s.EnvFile != "" {
		var err error
		if declared, err = environ.ReadFile(s.EnvFile); err != nil {
			return nil, err
		}
	}
	maps.Copy(declared, s.Env)
	delete(declared, proc.MarkerVariable)

	env := append(environ.Env{}, base...)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if err := environ.CheckVariable(name, declared[name]); err != nil {
			return nil, err
		}
		env = append(env, name+"="+declared[name])
	}
	return env, nil
}
