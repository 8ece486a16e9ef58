package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// A target is a running server, and its plugin.
type target struct {
	name           string
	server, plugin identity
	marker         string
}

func (t target) String() string {
	if t.name == "" {
		return "the host's end"
	}
	return fmt.Sprintf("%s, pid %d, plugin %d", t.name, t.server.pid, t.plugin.pid)
}

// targets lists the servers that are at work on a call and have served another,
// which is what keeps their backoff short.
func (r *round) targets() (targets []target) {
	ranBy := r.journal.catchUp().ranBy
	working := map[int]string{}
	for n, call := range r.host.unanswered() {
		if pid, ok := ranBy[n]; ok {
			working[pid] = call.server
		}
	}
	for n, pid := range ranBy {
		name, ok := working[pid]
		if !ok || !r.host.wasServed(n) {
			continue
		}
		delete(working, pid)
		server, _ := lookup(pid)
		plugin, _ := lookup(server.parent)
		// The lineage proves that the pid from the journal is still that server's.
		if marker := readLabels(pid).marker; plugin.parent == r.host.pid && marker != "" && !r.struck[marker] {
			targets = append(targets, target{name, server.identity, plugin.identity, marker})
		}
	}
	slices.SortFunc(targets, func(a, b target) int { return cmp.Compare(a.name, b.name) })
	return targets
}

func (r *round) awaitTarget(ctx context.Context, pick int) (target, error) {
	var targets []target
	if err := await(ctx, func() bool {
		targets = r.targets()
		return len(targets) > 0
	}); err != nil {
		return target{}, err
	}
	return targets[pick%len(targets)], nil
}
