package shared

import (
	"errors"
	"time"
)

var (
	// ErrClosed is returned by a [Conn] that was closed.
	ErrClosed = errors.New("the connection is closed")

	// ErrSurvivors means that processes were still alive 10 s after KILL. The
	// host parks the server instead of starting a successor beside them.
	ErrSurvivors = errors.New("processes survived SIGKILL")
)

// A Failure tells the host why a message or a connection attempt failed, in
// terms that it can act on.
type Failure struct {
	Kind FailureKind
	// Message is shown to the user. It must hold no secret.
	Message string
	// RetryAfter is how long the server asked to be left alone; 0 if it did not.
	RetryAfter time.Duration
	// NotRun is true only if the server provably did not act on the request.
	// No other request is ever sent twice.
	NotRun bool
}

// Error returns the message.
func (f *Failure) Error() string { return f.Message }

// A FailureKind classifies a [Failure]. The values are those of the plugin
// protocol; the host treats one that it does not know as [Other].
type FailureKind int

const (
	// Other is a failure that says nothing about the next message.
	Other FailureKind = iota
	// Unreachable means that the server is down or cannot be reached.
	Unreachable
	// SessionExpired means that the server wants a new handshake.
	SessionExpired
	// NeedsLogin means that a person must authorize us first. The message
	// should name the command to run.
	NeedsLogin
	// Throttled means that the server asked us to slow down.
	Throttled
	// Rejected means that the server did not understand the message, and said
	// so without a JSON-RPC error. That is how some legacy servers answer
	// server/discover.
	Rejected
	// TooLarge means that the server sent a message over the size limit.
	TooLarge
)
