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
	"os"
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
	if options.confined() {
		p.expire()
	}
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

// choose finds a record that holds, and locks its copy.
func (p *Package) choose(ctx context.Context) error {
	if p.recall() {
		return nil
	}
	if err := state.MakeDir(p.call.folder()); err != nil {
		return err
	}
	asking := flock.New(p.call.path(askingLock))
	if _, err := asking.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer asking.Close()
	if p.recall() {
		return nil
	}
	chosen, err := p.ask(ctx)
	if err != nil && !errors.Is(err, errDoubt) {
		return err
	}
	if err := p.remember(chosen); err != nil {
		return err
	}
	if !p.recall() {
		return errors.New("the package is changing")
	}
	return nil
}

// ask spares the registry, unless the package is new to us or missing.
func (p *Package) ask(ctx context.Context) (choice, error) {
	if _, err := os.Stat(p.call.path(checkedFile)); err == nil {
		if chosen, err := p.launcher.cached(ctx); !errors.Is(err, errFailed) {
			return chosen, err
		}
	}
	chosen, err := p.launcher.latest(ctx)
	if err == nil {
		err = p.markChecked()
	}
	return chosen, err
}

// recall takes the lock before it looks, so that what it finds stays true.
func (p *Package) recall() bool {
	r, ok := readRecord(p.recordPath)
	if !ok || r.Bin == "" && !r.suspect() {
		return false
	}
	running := flock.New(r.Lock)
	if locked, _ := running.TryRLock(); !locked || r.Stamp != p.stamp(r.choice) {
		_ = running.Close()
		return false
	}
	p.record, p.running = r, running
	_ = os.Chtimes(p.recordPath, time.Time{}, time.Now()) // At worst it is pruned, and made anew.
	return true
}

func (p *Package) remember(chosen choice) error {
	if chosen.Lock == "" {
		chosen.Lock = p.call.path(runningLock)
	}
	if before, ok := readRecord(p.recordPath); ok && before.Bin != chosen.Bin {
		_ = os.RemoveAll(p.call.path(compileFolder)) // Node files code by its path, and never clears up.
	}
	r := record{choice: chosen, Stamp: p.stamp(chosen)}
	if chosen.Bin == "" {
		r.Failed = time.Now()
	}
	return r.write(p.recordPath)
}

func (p *Package) stamp(chosen choice) string { return p.inputs + stamp(p.call.env, chosen.Files...) }

func (p *Package) environment() environ.Env {
	env := slices.Concat(p.call.env, p.record.Env).With("PATH", p.record.Path+p.call.env.Get("PATH"))
	if _, set := env.Lookup("NODE_COMPILE_CACHE"); !set && p.call.tool != "uv" {
		env = env.With("NODE_COMPILE_CACHE", p.call.path(compileFolder))
	}
	return env
}
