package shared

import "time"

// Policies are pure functions from a snapshot to a decision. They read no
// clock and do no I/O; the host may hold a lock while it asks, and asks
// concurrently about different servers.

// An IdlePolicy decides when an unused server stops. It is asked only while
// the server has no call in flight and no subscription.
type IdlePolicy interface {
	// CheckIdle answers [Keep] or [Stop].
	CheckIdle(Snapshot) Decision
}

// A LifecyclePolicy decides when a server is recycled, busy or not. It is
// asked when a call ends, when memory is measured, and at [Decision.Next].
type LifecyclePolicy interface {
	// CheckLifecycle answers [Keep] or [Stop].
	CheckLifecycle(Snapshot) Decision
}

// A RestartPolicy decides what follows a failed start or a crash.
type RestartPolicy interface {
	// CheckRestart answers [Retry] or [Park].
	CheckRestart(FailureHistory) Decision
}

// A Snapshot is the state of a running server.
type Snapshot struct {
	// Server is the server's label.
	Server string
	Limits Limits
	Now    time.Time
	// Started is when the server became ready.
	Started time.Time
	// LastUsed is when its last call ended, or Started if none has.
	LastUsed time.Time
	InFlight int
	// Memory is the last measure of its whole tree, in bytes; 0 before the first.
	Memory uint64
}

// Limits are a server's configured limits. Zero turns one off.
type Limits struct {
	IdleTimeout time.Duration
	MaxLifetime time.Duration
	// MaxMemory is in bytes.
	MaxMemory uint64
	// CallTimeout is the longest that a call may go without progress.
	CallTimeout time.Duration
}

// A FailureHistory is the record of a server that has just failed.
type FailureHistory struct {
	// Server is the server's label.
	Server string
	Now    time.Time
	// Failures counts them, this one included, since the server last served a
	// call or stayed up for three minutes.
	Failures int
	// EverReady is true if the server has completed a handshake at least once.
	EverReady bool
	Cause     error
	// Jitter is a random number in [0, 1).
	Jitter float64
}

// A Decision is a policy's answer. The zero value is [Keep], with no deadline.
type Decision struct {
	Action Action
	// Reason is one snake_case word for logs, metric labels and clients, such
	// as "idle". Take it from a small, fixed set. Empty means [ReasonPolicy].
	Reason string
	// Next is the deadline that goes with the action; see each [Action].
	Next time.Time
}

// An Action is what a policy wants done.
type Action int

const (
	// Keep leaves the server running. The policy is asked again at Next, if set.
	Keep Action = iota
	// Stop makes new calls wait, lets those in flight finish, and stops the
	// server. If Next is set, calls still in flight then are failed.
	Stop
	// Retry allows another start at Next, or at once if Next is zero.
	Retry
	// Park fails calls at once. The server is probed at Next. With none, it stays
	// parked until the host is told to stop or restart it, its settings change,
	// or its clients have gone and it is forgotten.
	Park
)
