package shared

import (
	"context"
	"encoding/json"
)

// A CallHook stands around each call: a tool's, a prompt's, the read of a resource, and
// whatever else a server must answer. Lists and subscriptions are not calls.
//
// It runs the call with next, at most once. If it returns nil, or the outcome's own error,
// the client then gets the answer. With any other error the client gets that error's text
// instead, and the server has heard nothing unless next was called. The context given to
// next can end the call early; ctx ends when the client cancels, or the host closes.
//
// Hooks run on many goroutines, and may block. One that has yet to call next holds back
// that client's later calls to the same server, which keeps them in order. None may close
// its own host, which would wait for it.
//
// A hook that panics refuses its call, and the panic goes to the host's logger.
type CallHook func(ctx context.Context, call Call, next func(context.Context) Outcome) error

// A Call is a client's request on its way to a server.
type Call struct {
	// Identity, Profile and Workspace are what the host's program said of the client.
	Identity, Profile, Workspace string
	// Client is the name that it gives itself, which proves nothing.
	Client string

	// Server is the server's label. It is empty if no server has what is asked for.
	Server string
	// Method is "tools/call", for one.
	Method string
	// Name is the server's own for the tool or prompt, whatever the client calls it,
	// or a resource's URI.
	Name string
	// Params are as the client sent them, and Arguments is their member of that name.
	// They may be kept, but not changed.
	Params, Arguments json.RawMessage
}

// An Outcome is how a call ended.
type Outcome struct {
	// Reason is [OutcomeOK], [OutcomeError], [OutcomeFailed] or [OutcomeCancelled].
	Reason string
	// Result is the server's. It may be kept, but not changed. If it is nil, Err says why.
	Result json.RawMessage
	Err    error
}
