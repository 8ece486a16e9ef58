package shared

import "time"

// An Event is something that has happened to a server. Kinds may be added, so
// ignore those that you do not know.
type Event struct {
	Kind EventKind
	// Server is the server's label.
	Server string
	// Instance is its id in the host's status. It is empty for [EventReaped], and for
	// a call that was meant for no server.
	Instance string

	// Which of these are set depends on the kind.
	Reason    string
	Err       error
	Duration  time.Duration
	Processes int
	Method    string

	// The rest describe an [EventCall]. ServerName is what clients call the server, and
	// Tool the server's own name for the tool or prompt.
	ServerName, Tool string
	// Client is the name that it gives itself. ClientPID and Workspace are zero if unknown.
	Client    string
	ClientPID int
	Workspace string
	// Identity is who the host's program said that the client is.
	Identity string
	// These are the sizes of the two messages, in bytes.
	RequestSize, ResponseSize int
}

// An EventKind says what an [Event] is.
type EventKind string

// The kinds of event.
const (
	// EventStarted is a start that has made its handshake, and took Duration.
	EventStarted EventKind = "started"
	// EventStopped is the end of a start's last process, for a Reason such as
	// [ReasonIdle]. Err is set if the start failed or the server crashed.
	EventStopped EventKind = "stopped"
	// EventParked is a server that is given up on after Err, for the policy's Reason.
	EventParked EventKind = "parked"
	// EventReaped counts Processes that were ended. Reason says by whom, as
	// [ReapedByPlugin] does.
	EventReaped EventKind = "reaped"
	// EventCall is a call of Method that ended after Duration. Reason says how, as
	// [OutcomeOK] does.
	EventCall EventKind = "call"
)

// An Observer is told of events, by whichever goroutine causes them. It must
// return quickly, and must not call the host.
type Observer func(Event)
