package shared

import (
	"cmp"
	"slices"
	"time"
)

// A BudgetPolicy chooses which idle servers stop early, when all together use
// more memory than the host's budget. It is asked only then: after starts and
// calls, and at [BudgetDecision.Next].
type BudgetPolicy interface {
	// CheckBudget may keep no reference to its argument.
	CheckBudget(Usage) BudgetDecision
}

// Usage is the state of a host that is over its budget.
type Usage struct {
	Now time.Time
	// Budget is in bytes, and has been passed ever since OverSince.
	Budget    uint64
	OverSince time.Time
	// Servers are the instances that run or start.
	Servers []ServerUsage
}

// ServerUsage is one instance's part in a [Usage].
type ServerUsage struct {
	// Server is the server's label.
	Server string
	// Memory is that of its whole tree, in bytes.
	Memory uint64
	// Session says that it belongs to one client, who may count on its state.
	Session bool
	// Stoppable says that it is idle, and has an idle timeout.
	Stoppable bool
	// LastUsed is when it became ready or its last call ended; Now during a call.
	LastUsed time.Time
	// RecentStops counts the times that the budget stopped it in the last five minutes.
	RecentStops int
}

// A BudgetDecision is a [BudgetPolicy]'s answer.
type BudgetDecision struct {
	// Stop holds indexes into [Usage.Servers]. The host passes over a server that
	// is not stoppable, or has been called meanwhile.
	Stop []int
	// Next, if set, is when the policy is asked again.
	Next time.Time
	// Exceeded says that the servers which must stay need more than the budget.
	// The host tells the user.
	Exceeded bool
}

// LongestIdle is the stock [BudgetPolicy]. It stops shared servers before a
// session's, and among those the longest idle first. A server that was stopped and
// needed again is spared while other calls go on, and after a second time even
// when they pause, so that a working set beyond the budget is not restarted over
// and over. A zero field takes its default.
type LongestIdle struct {
	// Rest is how long a server must be idle before it may stop: 2 s.
	Rest time.Duration
	// Hold is the idleness after which a server is no longer spared: 1 minute.
	Hold time.Duration
}

// CheckBudget implements [BudgetPolicy].
func (p LongestIdle) CheckBudget(u Usage) BudgetDecision {
	rest, hold := cmp.Or(p.Rest, 2*time.Second), cmp.Or(p.Hold, time.Minute)
	var used uint64
	var lastUse time.Time
	for _, s := range u.Servers {
		used += s.Memory
		lastUse = slices.MaxFunc([]time.Time{lastUse, s.LastUsed}, time.Time.Compare)
	}

	var d BudgetDecision
	// Until then, a server that is about to have rested keeps its turn.
	patience := u.OverSince.Add(2 * rest)
	for _, i := range stoppingOrder(u.Servers) {
		if used <= u.Budget {
			break
		}
		s := u.Servers[i]
		due := s.LastUsed.Add(hold)
		switch s.RecentStops {
		case 0:
			due = s.LastUsed.Add(rest)
		case 1:
			due = earlier(due, lastUse.Add(rest))
		}
		if due.After(u.Now) {
			d.Next = earlier(d.Next, due)
		} else {
			d.Stop = append(d.Stop, i)
		}
		if !due.After(u.Now) || !due.After(patience) {
			used -= s.Memory
		}
	}
	switch {
	case used <= u.Budget:
	case u.Now.Before(patience):
		d.Next = earlier(d.Next, patience)
	default:
		d.Exceeded = true
	}
	return d
}

func stoppingOrder(servers []ServerUsage) []int {
	var shared, sessions []int
	for i, s := range servers {
		switch {
		case !s.Stoppable:
		case s.Session:
			sessions = append(sessions, i)
		default:
			shared = append(shared, i)
		}
	}
	byLastUse := func(a, b int) int { return servers[a].LastUsed.Compare(servers[b].LastUsed) }
	slices.SortStableFunc(shared, byLastUse)
	slices.SortStableFunc(sessions, byLastUse)
	return append(shared, sessions...)
}

// earlier takes a zero a for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
