// Package bypass starts a package without its launcher. npx, pnpm dlx and uvx ask a
// registry at each start, and then stay in memory only to wait.
//
// It does not imitate them. It asks the launcher once what it would run, and goes
// by that answer until something changes on which the launcher's choice depends.
// In any doubt the launcher runs, as if this package did not exist.
package bypass

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/trial"
)

// packagesFolder, in the state folder, has a folder for each package.
const packagesFolder = "packages"

// The files in a package's folder, beside its records.
const (
	// askingLock lets one start at a time ask the launcher, since two installs into
	// one place break each other.
	askingLock = "asking.lock"
	// runningLock is shared by the servers that run a copy.
	runningLock = "running.lock"
	// checkedFile has the time at which the registry was last asked.
	checkedFile   = "checked"
	compileFolder = "compiled"
)

// Options are what one start brings.
type Options struct {
	// StateDir keeps the answers, and RunDir is the start's own folder.
	StateDir, RunDir string
	// TempDir is one that the launcher can read, and that goes with the start.
	TempDir string
	// StopGrace is how long an interrupted install may take to undo itself.
	StopGrace time.Duration
	Log       io.Writer
	// Vet may refuse a release before it is installed, which can run its scripts.
	Vet func(context.Context, Release) error
	// Confine, if set, starts the launcher in a sandbox, in place of [proc.Start].
	Confine func(*exec.Cmd, proc.Placement) (*proc.Child, error)
	// Keep has the launcher run all the same, once the package is installed.
	Keep bool
}

// A Release is one version of a package. It is zero if that is not known.
type Release struct {
	// Registry is "npm" or "PyPI".
	Registry      string
	Name, Version string
}

// A launcher is a program that installs a package and runs it.
type launcher interface {
	// inputs lists what its choice depends on, as far as that is known beforehand.
	inputs() (settings, files []string)
	// cached asks what it would run with no registry.
	cached(context.Context) (choice, error)
	// latest asks what it would run now, and lets it install that. It changes no
	// copy that is running.
	latest(context.Context) (choice, error)
	// refresh is latest, but keeps no other start waiting.
	refresh(context.Context) (choice, error)
}

// errDoubt says that the launcher would do more than run one program of a package.
var errDoubt = errors.New("the launcher's answer is not one that can be followed")

// A refusal is an error of [Options.Vet], which the launcher must not get around.
type refusal struct{ error }

// A Package is one start of a package. Its methods do nothing on nil, which stands
// for any other command.
type Package struct {
	call     *invocation
	launcher launcher
	// inputs is the stamp of the launcher's input files, from before it was asked.
	inputs     string
	recordPath string
	record     record
	// running is the lock on the copy. It is nil if the launcher runs instead.
	running *flock.Flock
}

// Apply points cmd at the program that it would launch, installing that if need be.
// It leaves cmd alone if in doubt, and fails only if ctx ends or Vet refuses.
func Apply(ctx context.Context, cmd *exec.Cmd, options Options) (*Package, error) {
	call := &invocation{Options: options, program: cmd.Path, dir: cmd.Dir, env: cmd.Env}
	l := recognize(call, cmd.Args[1:])
	if l == nil {
		return nil, nil
	}
	settings, files := l.inputs()
	p := &Package{call: call, launcher: l, inputs: stamp(call.env, files...), recordPath: call.path(state.Hash(append(settings, files...)...) + recordSuffix)}
	err := p.choose(ctx)
	if refused, ok := errors.AsType[refusal](err); ok {
		return nil, refused.error
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		fmt.Fprintf(options.Log, "mcpherd: starting through %s: %v\n", cmdline.Program(call.program), err)
		return nil, nil
	case p.record.suspect() || options.Keep || !p.record.Trusted && trial.Begin(options.RunDir) != nil:
		_ = p.running.Close()
		p.running = nil
		if options.confined() {
			keepOffline(cmd)
		}
		return p, nil
	}
	cmd.Path, cmd.Args = p.record.Bin, slices.Concat([]string{p.record.Bin}, call.args)
	cmd.Dir, cmd.Env = p.record.Dir, p.environment()
	return p, nil
}

func recognize(call *invocation, args []string) launcher {
	// There a bin is a batch file, and locks and links mean other things.
	if runtime.GOOS == "windows" {
		return nil
	}
	var err error
	if call.dir, err = filepath.Abs(call.dir); err == nil {
		call.dir, err = filepath.EvalSymlinks(call.dir)
	}
	if err != nil {
		return nil
	}
	switch filepath.Base(call.program) {
	case "npx", "npm":
		call.tool = "npm"
		return recognizeNpm(call, args)
	case "pnpm":
		call.tool = "pnpm"
		return recognizePnpm(call, args)
	case "uvx", "uv":
		call.tool = "uv"
		return recognizeUv(call, args)
	}
	return nil
}

func (p *Package) bypassed() bool { return p != nil && p.running != nil }

// Release is what runs. It is zero unless the launcher is bypassed.
func (p *Package) Release() Release {
	if !p.bypassed() {
		return Release{}
	}
	return p.record.Release
}

func (p *Package) environment() environ.Env {
	env := slices.Concat(p.call.env, p.record.Env).With("PATH", p.record.Path+p.call.env.Get("PATH"))
	if _, set := env.Lookup("NODE_COMPILE_CACHE"); !set && p.call.tool != "uv" {
		env = env.With("NODE_COMPILE_CACHE", p.call.path(compileFolder))
	}
	return env
}
