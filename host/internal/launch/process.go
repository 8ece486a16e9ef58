package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/tripwire"
	"github.com/mcpherd/mcpherd/shared"
)

// A Spec is a server with everything about it resolved.
type Spec struct {
	Label string
	// Instance is the id that its part of the log goes under.
	Instance string
	// Key is equal for starts that must not overlap with each other's stop.
	Key    string
	Plugin config.Plugin
	// Transport is what the plugin has said of itself.
	Transport      pluginrpc.Description
	Settings       json.RawMessage
	Dir            string
	Env            environ.Env
	StopGrace      time.Duration
	MaxMessageSize int
	// Sandboxed says that Settings ask for a sandbox, which is to hide ConfigFile.
	Sandboxed  bool
	ConfigFile string
	// Reveal, if set, returns Settings with their secrets in place, and those secrets.
	Reveal func(context.Context) (json.RawMessage, []string, error)
}

// A Process is one start of a server: its plugin and all below it.
type Process struct {
	launcher *Launcher
	spec     Spec
	log      *logs.File
	client   pluginrpc.Client

	mu    sync.Mutex
	entry *ledger.Entry // nil until the start, and from the stop on
	pkg   string
	// unsaved says that the entry holds more than its file does.
	unsaved bool
	// tripwires is nil unless the system has them and the plugin holds them.
	tripwires *tripwire.Set
	// earlyLook is the next census, until the first [Process.Measure].
	earlyLook *time.Timer
	// troubled says that the last census went wrong, which is logged only once.
	troubled bool
}

// New prepares a start. [Process.Stop] is due whether or not it succeeds.
func (l *Launcher) New(spec Spec) *Process {
	return &Process{launcher: l, spec: spec, log: logs.OpenFor(spec.Instance, state.LogPath(l.StateDir, spec.Label), l.Stderr)}
}

// Start runs the plugin and has it connect.
func (p *Process) Start(ctx context.Context) (shared.Conn, error) {
	settings, secrets, err := p.settings(ctx)
	if err != nil {
		return nil, err
	}
	findings := p.launcher.ledger.AwaitPredecessors(ctx, p.spec.Key)
	p.launcher.report(findings)
	for _, f := range findings {
		if f.MayStillRun() {
			return nil, f.Err
		}
	}
	p.launcher.reapInBackground()

	p.log.Note("starting")
	if err := p.startPlugin(ctx, secrets); err != nil {
		return nil, err
	}
	if p.spec.Transport.Checks {
		problems, err := p.client.Check(ctx, shared.CheckRequest{Settings: settings})
		if err = cmp.Or(err, p.refusal(problems)); err != nil {
			return nil, err
		}
	}
	conn, err := p.client.Connect(ctx, shared.ConnectRequest{
		Server: p.spec.Label, Settings: settings,
		Dir: p.spec.Dir, Env: p.spec.Env.With(proc.MarkerVariable, p.entry.Marker),
		StateDir: p.launcher.StateDir, RunDir: p.entry.Dir,
		StopGrace: p.spec.StopGrace, MaxMessageSize: p.spec.MaxMessageSize, Log: logs.Stream{File: p.log},
	})
	if err != nil {
		return nil, err
	}
	p.beginTracking(conn.(shared.ProcessReporter).Processes())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pkg = printable.Line(conn.(shared.PackageReporter).Package(), 256)
	return conn, nil
}

// Package is what the transport says that it runs, if anything.
func (p *Process) Package() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pkg
}

// settings reveals the secrets in them, hides those from the log, and holds the
// result to the schema.
func (p *Process) settings(ctx context.Context) (_ json.RawMessage, secrets []string, err error) {
	spec := p.spec
	if spec.Reveal != nil {
		spec.Settings, secrets, err = spec.Reveal(ctx)
	}
	secrets = append(secrets, schema.Secrets(spec.Settings, spec.Transport.Schema.Fields)...)
	p.log.Hide(append(spec.likelySecrets(), secrets...))
	if err != nil {
		return nil, nil, err
	}
	_, problems := conform(spec.Plugin, spec.Transport.Schema, spec.Settings)
	return spec.Settings, secrets, p.refusal(problems)
}

func (p *Process) refusal(problems []shared.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("transport %q: %w", p.spec.Plugin.Name, schema.Error(problems))
}

func (p *Process) startPlugin(ctx context.Context, secrets []string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	program, err := p.launcher.program(p.spec.Plugin, p.spec.Label, p.spec.Env)
	if err != nil {
		return fmt.Errorf("transport %q: %w", p.spec.Plugin.Name, err)
	}
	entry, err := p.launcher.ledger.Begin(p.spec.Key, p.spec.Label, p.spec.StopGrace)
	if err != nil {
		return err
	}
	p.launcher.orphanage.admit(entry, p.spec.Plugin)
	program.Env = append(program.Env, proc.MarkerVariable+"="+entry.Marker)
	program.Secrets = program.Secrets.With(secrets...)
	if p.spec.Sandboxed {
		err = p.startSandboxing(ctx, program)
	} else {
		err = p.client.Start(ctx, program)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.entry = entry
	entry.Plugin = p.client.ID()
	if err = errors.Join(err, entry.Save()); err != nil {
		return fmt.Errorf("transport %q: %w", p.spec.Plugin.Name, err)
	}
	return nil
}

// Log takes what the user should find in the server's log.
func (p *Process) Log() *logs.File { return p.log }
