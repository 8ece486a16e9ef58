// Package backend is one instance of a server, across its restarts: what it
// offers, who uses it, and whom its own messages are for.
//
//	Backend     the instance, and all that outlasts a restart
//	connection  one start of it
//	Member      one client's use of the server, which may move to another Backend
//	Lease       one call
package backend

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/trial"
	"github.com/mcpherd/mcpherd/shared"
)

// A Process is one start of a server, as [launch.Process] documents it.
type Process interface {
	Start(context.Context) (shared.Conn, error)
	Log() *logs.File
	Package() string
	Census() []proc.Process
	Sandbox() *confine.Report
	EndTrial(trial.Verdict) bool
	Measure(exactAbove uint64) uint64
	Stop(reason string) error
}

// A Starter prepares a start.
type Starter func(launch.Spec) Process

// Options are what the backends of one host have in common.
type Options struct {
	Starter  Starter
	Policies supervise.Policies
	Logger   hclog.Logger
	Observer shared.Observer
	// Learnt is told when a backend's server has first asked for roots.
	Learnt func(*Backend)
}

// A Backend is one instance of a server.
type Backend struct {
	ID string
	// Instance says when it runs.
	Instance *supervise.Instance

	options Options
	logger  hclog.Logger
	spec    atomic.Pointer[resolve.Spec]
	offered offered
	roots   roots
	// suspectsDiscover says that the last start failed, and opened with server/discover.
	suspectsDiscover atomic.Bool
	// failedTrial says that the last start was a trial that failed, and was forgiven.
	failedTrial atomic.Bool
	// lastSandbox is the report of the start that was stopped last.
	lastSandbox atomic.Pointer[confine.Report]
	// renewing is held while the members' subscriptions are added up.
	renewing sync.Mutex

	mu      sync.Mutex
	members map[*Member]struct{}
	// served are the tools, prompts and resources that have been answered.
	served map[string]bool
}

// New returns a backend that is not running. beforeStart may hold each start back.
func New(spec *resolve.Spec, options Options, beforeStart func(context.Context)) *Backend {
	b := &Backend{options: options, logger: options.Logger.With("server", spec.Server.Label), members: map[*Member]struct{}{}, served: map[string]bool{}}
	b.ID = state.NewInstanceID(spec.Server.Label)
	b.spec.Store(spec)
	b.roots.known = make(chan struct{})
	b.Instance = supervise.New(supervise.Config{
		Name: spec.Server.Label, ID: b.ID, NewServer: b.newConnection, BeforeStart: beforeStart,
		Policies: options.Policies, Logger: b.logger, Observer: options.Observer,
	}, settings(spec.Server))
	return b
}

// Configure puts in force a spec for the same server, with other limits or names.
func (b *Backend) Configure(spec *resolve.Spec) {
	old := b.spec.Swap(spec)
	b.Instance.Configure(settings(spec.Server))
	b.offered.forgetProblems()
	limit := spec.Server.MaxMessageSize
	if c := b.running(); c != nil && !c.setMaxMessageSize(limit) && limit > old.Server.MaxMessageSize {
		b.Instance.Recycle(shared.ReasonReload)
	}
}

func settings(server *resolve.Server) supervise.Settings {
	s := supervise.Settings{
		Limits: shared.Limits{
			IdleTimeout: server.Lifecycle.IdleTimeout, MaxLifetime: server.Lifecycle.MaxLifetime,
			MaxMemory: server.Lifecycle.MaxMemory, CallTimeout: server.Timeout,
		},
		ConnectTimeout: server.ConnectTimeout, MaxCalls: server.MaxConcurrentCalls, Eager: server.Eager,
	}
	if server.KeepaliveInterval > 0 || server.KeepaliveInterval == 0 && server.Schema.Remote {
		s.Keepalive = max(cmp.Or(server.KeepaliveInterval, config.DefaultKeepalive), config.MinKeepalive)
	}
	return s
}

// Spec returns the spec in force.
func (b *Backend) Spec() *resolve.Spec { return b.spec.Load() }

// Server returns the server's configuration in force.
func (b *Backend) Server() *resolve.Server { return b.Spec().Server }

// Blame names the server in an error for a client.
func (b *Backend) Blame(err error) error { return fmt.Errorf("server %q: %w", b.Server().Name, err) }

// Census lists its processes, the plugin first.
func (b *Backend) Census() []proc.Process {
	if c := b.offered.connection(); c != nil {
		return c.process.Census()
	}
	return nil
}

// Package names the release that runs, if that is known.
func (b *Backend) Package() string {
	if c := b.running(); c != nil {
		return c.process.Package()
	}
	return ""
}

// running returns the connection of a server that is up, or nil.
func (b *Backend) running() *connection {
	c, _ := b.Instance.Running().(*connection)
	return c
}

func (b *Backend) currentMembers() []*Member {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.members))
}

// soleMember returns nil unless there is exactly one.
func (b *Backend) soleMember() *Member {
	b.mu.Lock()
	defer b.mu.Unlock()
	for m := range b.members {
		if len(b.members) > 1 {
			break
		}
		return m
	}
	return nil
}

func (b *Backend) learn(change func(*catalog.Traits)) {
	if err := b.Spec().Record.Learn(change); err != nil {
		b.logger.Warn("could not write the catalogue", "error", err)
	}
}

func (b *Backend) hasServed(subject string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.served[subject]
}

func (b *Backend) noteServed(subject string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.served) < maxSubjects {
		b.served[subject] = true
	}
}
