package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

// stopPatience is what calls in flight get when a person stops their server.
const stopPatience = 5 * time.Second

const (
	// maxCompared is how many older and newer instances one is set against.
	maxCompared   = 4
	maxClientName = 128
)

// ErrUnknownServer is returned for a name that no server has.
var ErrUnknownServer = errors.New("no such server")

// A Status is host.ServerStatus, which documents it.
type Status struct {
	ID         string
	Name       string
	Label      string
	State      string
	Scope      config.Scope
	Workspace  string
	Apart      string
	Package    string
	Clients    int
	UsedBy     []client
	PIDs       []int
	Memory     uint64
	Calls      uint64
	InFlight   int
	LastUse    time.Time
	Next       time.Time
	NextReason string
	LastError  string
	Problems   []string
	Sandbox    *shared.SandboxStatus
}

// A client is host.ClientStatus.
type client = struct {
	Name string `json:"name"`
	PID  int    `json:"pid,omitempty"`
}

// An instance is a slot at one moment.
type instance struct {
	backend *backend.Backend
	server  *resolve.Server
	key     resolve.Key
	clients []client
	retired string
	// unusedEnd is when it goes for want of clients; zero if it has any, or stays anyway.
	unusedEnd time.Time
}

func (p *Pool) instances() (all []instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.all() {
		i := instance{backend: s.backend, server: s.backend.Server(), key: s.key, retired: s.reason}
		for h := range s.handles {
			i.clients = append(i.clients, client{Name: printable.Line(h.spec.Client.Hello.Info.Get("name").Text(), maxClientName), PID: h.spec.Client.PID})
		}
		if len(s.handles) == 0 && !s.pinned && s.reason == "" {
			i.unusedEnd = s.lingerEnds
		}
		all = append(all, i)
	}
	return all
}

// Status describes every instance of every server, and last those of servers that
// are no longer configured.
func (p *Pool) Status(servers []*resolve.Server) (statuses []Status) {
	current, retired := map[string][]instance{}, []Status{}
	for _, i := range p.instances() {
		if i.retired == "" {
			current[i.server.Label] = append(current[i.server.Label], i)
		} else if status := i.describe(); len(status.PIDs) > 0 {
			status.Apart = fmt.Sprintf("on its way out (%s)", i.retired)
			retired = append(retired, status)
		}
	}
	for _, server := range servers {
		instances := current[server.Label]
		if len(instances) == 0 {
			statuses = append(statuses, dormant(server))
		}
		for n, i := range instances {
			status := i.describe()
			status.Apart = i.apartFrom(slices.Concat(instances[max(0, n-maxCompared):n], instances[n+1:min(len(instances), n+maxCompared)]))
			statuses = append(statuses, status)
		}
		retired = slices.DeleteFunc(retired, func(status Status) bool {
			if status.Label == server.Label {
				statuses = append(statuses, status)
			}
			return status.Label == server.Label
		})
	}
	return append(statuses, retired...)
}

// apartFrom sets an instance against the most similar of the others.
func (i instance) apartFrom(others []instance) (why string) {
	var fewest int
	for _, other := range others {
		if reasons := i.backend.Spec().For(i.key).Differences(other.backend.Spec().For(other.key)); why == "" || len(reasons) < fewest {
			fewest, why = len(reasons), "apart from "+other.backend.ID+", as "+strings.Join(reasons, ", and ")
		}
	}
	return why
}

func dormant(server *resolve.Server) Status {
	return Status{Name: server.Name, Label: server.Label, State: string(supervise.Dormant), Scope: server.Scope, PIDs: []int{}}
}

func (i instance) describe() Status {
	status, spec, now := dormant(i.server), i.backend.Spec(), i.backend.Instance.Status()
	status.State, status.Calls, status.InFlight = string(now.State), now.Calls, now.InFlight
	status.LastUse, status.Next, status.NextReason = now.LastUsed, now.Next, now.NextReason
	status.Clients, status.Problems, status.Package = len(i.clients), i.backend.Problems(), i.backend.Package()
	slices.SortFunc(i.clients, func(a, b client) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.PID-b.PID) })
	status.ID, status.UsedBy = i.backend.ID, slices.Compact(i.clients)
	if now.State != supervise.Dormant && !i.unusedEnd.IsZero() && (now.Next.IsZero() || i.unusedEnd.Before(now.Next)) {
		status.Next, status.NextReason = i.unusedEnd, shared.ReasonUnused
	}
	if i.server.Scope != config.ScopeGlobal {
		status.Workspace = spec.Client.Dir
	}
	if err := cmp.Or(spec.Err, now.LastError); err != nil {
		status.LastError = err.Error()
	}
	if spec.Err != nil {
		status.State = string(supervise.Unusable)
	}
	if report := i.backend.Sandbox(); report != nil {
		status.Sandbox = &shared.SandboxStatus{Gaps: report.Gaps, Denials: report.DeniedSince(time.Time{})}
	}
	tree := i.backend.Census()
	for _, p := range tree {
		status.PIDs = append(status.PIDs, p.PID)
	}
	status.Memory = proc.Memory(tree)
	return status
}

// Busy reports whether a call is in flight, or a session's own server is running.
func (p *Pool) Busy() bool {
	return slices.ContainsFunc(p.instances(), func(i instance) bool {
		status := i.backend.Instance.Status()
		return status.InFlight > 0 || i.key.Session != 0 && i.retired == "" && i.backend.Instance.Running() != nil
	})
}

// Stop stops all instances of a server, by name or label, or one by its id. With
// restart, it starts those again that were not simply dormant.
func (p *Pool) Stop(ctx context.Context, servers []*resolve.Server, name string, restart bool) error {
	named := func(server *resolve.Server) bool { return server.Label == name || server.Name == name }
	instances := slices.DeleteFunc(p.instances(), func(i instance) bool { return !named(i.server) && i.backend.ID != name })
	if len(instances) == 0 && !slices.ContainsFunc(servers, named) {
		var labels []string
		for _, server := range servers {
			labels = append(labels, server.Label)
		}
		return fmt.Errorf("%w: %q; there are %q", ErrUnknownServer, name, labels)
	}

	reason := shared.ReasonStop
	if restart {
		reason = shared.ReasonRestart
	}
	errs := make([]error, len(instances))
	var group sync.WaitGroup
	for n, i := range instances {
		group.Go(func() {
			b := i.backend
			wake := restart && i.retired == "" && b.Instance.State() != supervise.Dormant
			if err := b.Instance.Stop(ctx, reason, time.Now().Add(stopPatience)); err != nil {
				errs[n] = b.Blame(err)
			} else if wake {
				errs[n] = b.Wake(ctx)
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}
