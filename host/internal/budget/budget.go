// Package budget keeps a host's servers within one amount of memory. It measures
// them, and stops the idle ones that a [shared.BudgetPolicy] chooses.
package budget

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// lookEvery catches a server that grows by itself, or during a long call.
	lookEvery = 15 * time.Second
	// The pause after a look is ten times what it took, within these bounds.
	minPause, maxPause = 250 * time.Millisecond, 2 * time.Second
	// recent is the time over which [shared.ServerUsage.RecentStops] counts.
	recent = 5 * time.Minute
	// warnEvery keeps a host that hovers at its budget from filling the log.
	warnEvery = 10 * time.Minute
)

// A Server is one instance. It must be comparable.
type Server interface {
	// Usage leaves Memory and RecentStops unset. It reports false unless the
	// server runs or starts.
	Usage() (shared.ServerUsage, bool)
	// Memory may count shared pages many times, unless it is to be exact.
	Memory(exact bool) uint64
	// StopIfIdle stops a stoppable server that has had no call since then. It
	// does not wait for the stop.
	StopIfIdle(since time.Time, reason string) bool
}

// Bytes returns the size that a budget comes to on this machine, or 0 for none.
func Bytes(b config.Budget) (uint64, error) {
	if b.MemoryPercent == 0 {
		return b.Memory, nil
	}
	machine, err := mem.VirtualMemory()
	if err != nil {
		return 0, fmt.Errorf("budget: reading the size of the machine's memory: %w", err)
	}
	return uint64(float64(machine.Total) * b.MemoryPercent / 100), nil
}

// A Keeper applies one budget. With none, or with no server running, it sleeps.
type Keeper struct {
	policy shared.BudgetPolicy
	logger hclog.Logger

	budget   atomic.Uint64
	exceeded atomic.Bool
	poke     chan struct{}
	stop     func()

	// These belong to the goroutine of [Keeper.Start].
	overSince, warned time.Time
	stops             map[Server][]time.Time
}

// New returns a keeper with no budget.
func New(policy shared.BudgetPolicy, logger hclog.Logger) *Keeper {
	return &Keeper{policy: policy, logger: logger, poke: make(chan struct{}, 1), stops: map[Server][]time.Time{}}
}

// Set puts a budget in force, in bytes; 0 is none.
func (k *Keeper) Set(budget uint64) {
	k.budget.Store(budget)
	k.wake()
}

// Status returns the budget, and whether the servers that must stay need more.
func (k *Keeper) Status() (budget uint64, exceeded bool) { return k.budget.Load(), k.exceeded.Load() }

// Observe returns an observer that has the keeper look, and then calls next, if that
// is not nil. Whatever happens to a server may change the sum.
func (k *Keeper) Observe(next shared.Observer) shared.Observer {
	return func(event shared.Event) {
		if k.budget.Load() > 0 {
			k.wake()
		}
		if next != nil {
			next(event)
		}
	}
}

func (k *Keeper) wake() {
	select {
	case k.poke <- struct{}{}:
	default:
	}
}

// Start watches the servers that list returns, until [Keeper.Close].
func (k *Keeper) Start(list func() []Server) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	k.stop = func() { cancel(); watching.Wait() }
	watching.Go(func() {
		var alarm <-chan time.Time
		for {
			select {
			case <-ctx.Done():
				return
			case <-k.poke:
			case <-alarm:
			}
			began := time.Now()
			alarm = nil
			if next := k.look(list()); !next.IsZero() {
				alarm = time.After(time.Until(next))
			}
			select {
			case <-ctx.Done():
			case <-time.After(min(max(10*time.Since(began), minPause), maxPause)):
			}
		}
	})
}

// Close returns once the keeper has stopped.
func (k *Keeper) Close() { k.stop() }

// look returns when to look again if nothing happens, or zero for never.
func (k *Keeper) look(all []Server) (next time.Time) {
	budget := k.budget.Load()
	servers, usage, used := measure(all, budget)
	now := time.Now()
	if len(servers) > 0 {
		next = now.Add(lookEvery)
	}
	k.forgetStopsBefore(now.Add(-recent))
	if used <= budget {
		k.overSince = time.Time{}
		k.exceeded.Store(false)
		return next
	}
	if k.overSince.IsZero() {
		k.overSince = now
	}
	for i, server := range servers {
		usage[i].RecentStops = len(k.stops[server])
	}

	decision := k.policy.CheckBudget(shared.Usage{Now: now, Budget: budget, OverSince: k.overSince, Servers: slices.Clone(usage)})
	for _, i := range decision.Stop {
		if i >= 0 && i < len(servers) && usage[i].Stoppable && servers[i].StopIfIdle(usage[i].LastUsed, shared.ReasonBudget) {
			k.stops[servers[i]] = append(k.stops[servers[i]], now)
		}
	}
	k.exceeded.Store(decision.Exceeded)
	if decision.Exceeded && now.Sub(k.warned) >= warnEvery {
		k.warned = now
		k.logger.Warn("the servers that are in use, or have no idle_timeout, need more than the memory budget, and keep running",
			"used", humanize.IBytes(used), "budget", humanize.IBytes(budget))
	}
	if !decision.Next.IsZero() && decision.Next.Before(next) {
		return decision.Next
	}
	return next
}

// measure describes the servers that run. It takes the time to be exact only if
// the quick figure passes the budget.
func measure(all []Server, budget uint64) (running []Server, usage []shared.ServerUsage, used uint64) {
	if budget == 0 {
		return nil, nil, 0
	}
	for _, exact := range []bool{false, true} {
		running, usage, used = nil, nil, 0
		for _, server := range all {
			if u, runs := server.Usage(); runs {
				u.Memory = server.Memory(exact)
				running, usage, used = append(running, server), append(usage, u), used+u.Memory
			}
		}
		if used <= budget {
			break
		}
	}
	return running, usage, used
}

func (k *Keeper) forgetStopsBefore(limit time.Time) {
	for server, times := range k.stops {
		k.stops[server] = slices.DeleteFunc(times, limit.After)
	}
	maps.DeleteFunc(k.stops, func(_ Server, times []time.Time) bool { return len(times) == 0 })
}
