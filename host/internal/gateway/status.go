package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/mcp"
	"github.com/mcpherd/mcpherd/internal/proc"
)

// stopPatience is what calls in flight get when a person stops their server.
const stopPatience = 5 * time.Second

// A Status is host.ServerStatus, which documents it.
type Status struct {
	Name       string
	Label      string
	State      string
	Scope      config.Scope
	Workspace  string
	Apart      string
	Clients    int
	PIDs       []int
	Memory     uint64
	Calls      uint64
	InFlight   int
	LastUse    time.Time
	Next       time.Time
	NextReason string
	LastError  string
	Problems   []string
}

// sharesByLabel returns each server's shares, oldest first, with their keys.
func (g *Gateway) sharesByLabel() (map[string][]*share, map[*share]shareKey) {
	g.mu.Lock()
	defer g.mu.Unlock()
	byLabel, keys := map[string][]*share{}, map[*share]shareKey{}
	for _, sh := range slices.SortedFunc(maps.Values(g.shares), func(a, b *share) int { return a.created.Compare(b.created) }) {
		byLabel[sh.server.Label], keys[sh] = append(byLabel[sh.server.Label], sh), sh.key
	}
	return byLabel, keys
}

// Status describes every instance of every server.
func (g *Gateway) Status() []Status {
	byLabel, keys := g.sharesByLabel()
	var all []Status
	for _, server := range g.servers() {
		base := Status{Name: server.Name, Label: server.Label, State: string(supervise.Dormant), Scope: server.Scope, PIDs: []int{}}
		shares := byLabel[server.Label]
		if len(shares) == 0 {
			all = append(all, base)
		}
		for i, sh := range shares {
			status := sh.describe(base)
			status.Workspace = keys[sh].dir
			if server.Scope == config.ScopeSession {
				status.Workspace = sh.client.Dir
			}
			if len(shares) > 1 {
				// The first is set against the second, and the others against the first.
				status.Apart = keys[sh].difference(keys[shares[max(0, 1-i)]])
			}
			all = append(all, status)
		}
	}
	return all
}

func (sh *share) describe(status Status) Status {
	now := sh.instance.Status()
	status.State, status.Calls, status.InFlight = string(now.State), now.Calls, now.InFlight
	status.LastUse, status.Next, status.NextReason = now.LastUsed, now.Next, now.NextReason
	if err := cmp.Or(sh.err, now.LastError); err != nil {
		status.LastError = err.Error()
	}
	if sh.err != nil {
		status.State = "unusable"
	}
	sh.mu.Lock()
	l := sh.link
	status.Clients, status.Problems = len(sh.members), slices.Clone(sh.problems)
	sh.mu.Unlock()
	if l != nil {
		tree := l.process.Census()
		for _, p := range tree {
			status.PIDs = append(status.PIDs, p.PID)
		}
		status.Memory = proc.Memory(tree)
	}
	return status
}

// difference says why two shares of one server are not one.
func (k shareKey) difference(other shareKey) string {
	if k.session != nil {
		return "scope is session"
	}
	var reasons []string
	for reason, differs := range map[string]bool{
		"directory":            k.dir != other.dir,
		"roots":                k.roots != other.roots || k.offer != other.offer,
		"command or variables": k.identity != other.identity,
	} {
		if differs {
			reasons = append(reasons, reason)
		}
	}
	slices.Sort(reasons)
	return "other " + strings.Join(reasons, ", ")
}

// Stop stops all instances of a server, and with restart, starts those again
// that were not simply dormant.
func (g *Gateway) Stop(ctx context.Context, name string, restart bool) error {
	byLabel, _ := g.sharesByLabel()
	var shares []*share
	var labels []string
	known := false
	for _, server := range g.servers() {
		if labels = append(labels, server.Label); server.Label == name || server.Name == name {
			shares, known = append(shares, byLabel[server.Label]...), true
		}
	}
	if !known {
		return fmt.Errorf("%w: %q; there are %q", ErrUnknownServer, name, labels)
	}

	reason := "stop"
	if restart {
		reason = "restart"
	}
	errs := make([]error, len(shares))
	var group sync.WaitGroup
	for i, sh := range shares {
		group.Go(func() {
			wake := restart && sh.instance.State() != supervise.Dormant
			if errs[i] = sh.instance.Stop(ctx, reason, time.Now().Add(stopPatience)); errs[i] == nil && wake {
				errs[i] = sh.instance.Wake(ctx)
			}
			if errs[i] != nil {
				errs[i] = sh.blame(errs[i])
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// Check starts a client's one server, and returns how many tools it offers.
func (g *Gateway) Check(ctx context.Context, client Client) (tools int, err error) {
	if client.Server == "" {
		return 0, fmt.Errorf("%w: none was named", ErrUnknownServer)
	}
	s, err := g.Open(client)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	s.greet(legacyClient(nil))
	for _, b := range s.currentView().bindings {
		sh := b.share.Load()
		if err = sh.err; err == nil {
			err = sh.instance.Wake(ctx)
		}
	}
	return len(slices.Collect(s.currentView().table.List(mcp.Tools).Elements())), err
}
