package shared

// The reasons for which a server is stopped, beside those of a program's own
// policies. More may be added.
const (
	// ReasonIdle, ReasonMaxLifetime and ReasonMaxMemory are the stock policies'.
	ReasonIdle        = "idle"
	ReasonMaxLifetime = "max_lifetime"
	ReasonMaxMemory   = "max_memory"
	// ReasonBudget is for a stop that a [BudgetPolicy] chose.
	ReasonBudget = "budget"
	// ReasonPolicy stands for a [Decision] that gave no reason.
	ReasonPolicy = "policy"

	// ReasonFailedStart, ReasonCrash and ReasonUnresponsive are the server's own doing.
	ReasonFailedStart  = "failed_start"
	ReasonCrash        = "crash"
	ReasonUnresponsive = "unresponsive"
	// ReasonSessionExpired is for a remote server that wants a new handshake.
	ReasonSessionExpired = "session_expired"

	// ReasonUnused is for a server whose last client has gone.
	ReasonUnused = "unused"
	// ReasonClientChanged is for one whose clients have moved to another process.
	ReasonClientChanged = "client_changed"

	// ReasonStop, ReasonRestart, ReasonReload and ReasonShutdown are what the host was told to do.
	ReasonStop     = "stop"
	ReasonRestart  = "restart"
	ReasonReload   = "reload"
	ReasonShutdown = "shutdown"
)

// The reasons that [Backoff] gives.
const (
	ReasonBackoff         = "backoff"
	ReasonTooManyFailures = "too_many_failures"
	ReasonSurvivors       = "survivors"
)

// ReasonRetry is why a server that has failed is next due.
const ReasonRetry = "retry"

// The ways in which a call ends.
const (
	OutcomeOK = "ok"
	// OutcomeError is the server's own error, or a result with isError.
	OutcomeError = "error"
	// OutcomeFailed is a call that got no answer from a server.
	OutcomeFailed    = "failed"
	OutcomeCancelled = "cancelled"
	// OutcomeRefused is a call that a [CallHook] refused, or whose answer it withheld.
	OutcomeRefused = "refused"
)

// Who has ended the processes of an [EventReaped].
const (
	// ReapedByPlugin is an ordinary stop.
	ReapedByPlugin = "plugin"
	// ReapedByHost is what a plugin left behind.
	ReapedByHost = "host"
	// ReapedByLedger is what a dead host left behind.
	ReapedByLedger = "ledger"
)
