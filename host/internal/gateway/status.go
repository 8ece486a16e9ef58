package gateway

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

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
		"roots":                k.roots != other.roots || k.kind.Value().offer != other.kind.Value().offer,
		"command or variables": k.kind.Value().identity != other.kind.Value().identity,
	} {
		if differs {
			reasons = append(reasons, reason)
		}
	}
	slices.Sort(reasons)
	return "other " + strings.Join(reasons, ", ")
}

// noteProblem logs something about the server's lists, once.
func (sh *share) noteProblem(text string) {
	const maxProblems = 100
	sh.mu.Lock()
	known := slices.Contains(sh.problems, text) || len(sh.problems) >= maxProblems
	if !known {
		sh.problems = append(sh.problems, text)
	}
	sh.mu.Unlock()
	if !known {
		sh.logger.Warn("problem in its lists", "problem", text)
	}
}
