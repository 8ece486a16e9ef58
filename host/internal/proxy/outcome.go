package proxy

import (
	"context"
	"errors"

	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// Outcome says in an event what was asked and how that ended. ctx is the request's, and
// ownName the server's name for its subject, if it got as far as a server.
func Outcome(ctx context.Context, request jsonrpc.Message, ownName string, answer jsonrpc.Message, err error) shared.Event {
	e := shared.Event{Kind: shared.EventCall, Method: request.Method, Reason: Reason(ctx, request, answer, err), Err: err, RequestSize: len(request.Raw), ResponseSize: len(answer.Raw)}
	if request.Method == mcp.CallTool || request.Method == mcp.GetPrompt {
		if e.Tool = ownName; ownName == "" {
			e.Tool = routing.SubjectOf(request).Name.Text()
		}
	}
	if e.Reason == shared.OutcomeCancelled {
		e.Err, e.ResponseSize = nil, 0
	}
	return e
}

// Reason says in one word how a request ended.
func Reason(ctx context.Context, request, answer jsonrpc.Message, err error) string {
	_, cancelled := errors.AsType[*upstream.Cancellation](context.Cause(ctx))
	switch _, refused := errors.AsType[Refusal](err); {
	case cancelled:
		return shared.OutcomeCancelled
	case refused:
		return shared.OutcomeRefused
	case err != nil:
		return shared.OutcomeFailed
	case answer.Error.Exists(), request.Method == mcp.CallTool && mcp.IsToolError(answer.Result):
		return shared.OutcomeError
	}
	return shared.OutcomeOK
}

// A Refusal is a hook's error. It does not unwrap, so that it cannot pass for one
// of ours, such as that of a call which may be sent again.
type Refusal struct{ Cause error }

func (r Refusal) Error() string { return r.Cause.Error() }
