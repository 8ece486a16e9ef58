package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

// A Spec is a server with everything about it resolved.
type Spec struct {
	Label string
	// Key is equal for starts that must not overlap with each other's stop.
	Key            string
	Plugin         config.Plugin
	Settings       json.RawMessage
	Dir            string
	Env            environ.Env
	StopGrace      time.Duration
	MaxMessageSize int
}

// A Process is one start of a server: its plugin and all below it.
type Process struct {
	launcher *Launcher
	spec     Spec
	log      *logs.File
	client   pluginrpc.Client

	mu    sync.Mutex
	entry *ledger.Entry // nil until the start, and from the stop on
}

// New prepares a start. [Process.Stop] is due whether or not it succeeds.
func (l *Launcher) New(spec Spec) *Process {
	return &Process{launcher: l, spec: spec, log: logs.Open(state.LogPath(l.StateDir, spec.Label), l.Stderr)}
}

// Start runs the plugin and has it connect.
func (p *Process) Start(ctx context.Context) (shared.Conn, error) {
	findings := p.launcher.ledger.AwaitPredecessors(ctx, p.spec.Key)
	p.launcher.report(findings)
	for _, f := range findings {
		if errors.Is(f.Err, shared.ErrSurvivors) {
			return nil, f.Err
		}
	}
	p.launcher.reapInBackground()

	p.log.Note("starting")
	if err := p.startPlugin(ctx); err != nil {
		return nil, err
	}
	conn, err := p.client.Connect(ctx, shared.ConnectRequest{
		Server: p.spec.Label, Settings: p.spec.Settings,
		Dir: p.spec.Dir, Env: p.spec.Env.With(proc.MarkerVariable, p.entry.Marker),
		StateDir: p.launcher.StateDir, RunDir: p.entry.Dir,
		StopGrace: p.spec.StopGrace, MaxMessageSize: p.spec.MaxMessageSize, Log: p.log,
	})
	if err != nil {
		return nil, err
	}
	p.recordReported(conn.(shared.ProcessReporter).Processes())
	return conn, nil
}

func (p *Process) startPlugin(ctx context.Context) error {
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
	err = p.client.Start(ctx, program)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.entry = entry
	if started, ok := proc.Lookup(p.client.PID()); ok && started.PID != 0 {
		entry.Plugin = started.ID
	}
	if err = errors.Join(err, entry.Save()); err != nil {
		return fmt.Errorf("transport %q: %w", p.spec.Plugin.Name, err)
	}
	return nil
}

// recordReported believes the plugin only about processes in its own session,
// or below it: a mistaken pid must not cost a stranger's life.
func (p *Process) recordReported(pids []int) {
	tree := p.Census()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pid := range slices.Backward(pids) {
		reported, ok := proc.Lookup(pid)
		if ok && (reported.Session == p.client.PID() || slices.Contains(proc.IDs(tree), reported.ID)) {
			p.entry.Main, p.entry.Seen = reported.ID, append(p.entry.Seen, reported.ID)
		}
	}
	p.save()
}

// Census lists the plugin and all that is known to belong to it. It also notes
// them in the ledger, since a process that detaches is hard to find later.
func (p *Process) Census() []proc.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entry == nil {
		return nil
	}
	known := proc.Tree{Known: append([]proc.ID{p.entry.Plugin}, p.entry.Seen...)}
	if !keepsItsOrphans(p.spec.Plugin) {
		known.Leader = p.entry.Plugin // Its orphans are still in its session.
	}
	tree, _ := known.Find()
	ids := proc.IDs(tree)
	if slices.ContainsFunc(ids, func(id proc.ID) bool { return id != p.entry.Plugin && !slices.Contains(p.entry.Seen, id) }) {
		p.entry.Seen = ids
		p.save()
	}
	return tree
}

func (p *Process) save() {
	if err := p.entry.Save(); err != nil {
		p.launcher.Logger.Warn("could not update the ledger", "server", p.spec.Label, "error", err)
	}
}

// Measure takes a census and returns the tree's memory. Up to exactAbove, or if
// that is 0, the figure is a quick one that may be too high.
func (p *Process) Measure(exactAbove uint64) uint64 {
	tree := p.Census()
	resident := proc.ResidentMemory(tree)
	if exactAbove == 0 || resident <= exactAbove {
		return resident
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entry == nil {
		return 0
	}
	// No restart would free what a spared helper holds.
	limited := p.entry.Tree()
	limited.Marker = ""
	tree, _ = limited.Find()
	return proc.Memory(tree)
}

// Log takes what the user should find in the server's log.
func (p *Process) Log() *logs.File { return p.log }
