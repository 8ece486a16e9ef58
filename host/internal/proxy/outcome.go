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
	e := shared.Event{Kind: shared.EventCall, Method: request.Method, Reason: "ok", Err: err, RequestSize: len(request.Raw), ResponseSize: len(answer.Raw)}
	if request.Method == mcp.CallTool || request.Method == mcp.GetPrompt {
		if e.Tool = ownName; ownName == "" {
			e.Tool = routing.SubjectOf(request).Name.Text()
		}
	}
	switch _, cancelled := errors.AsType[*upstream.Cancellation](context.Cause(ctx)); {
	case cancelled:
		e.Reason, e.Err, e.ResponseSize = "cancelled", nil, 0
	case err != nil:
		e.Reason = "failed"
	case answer.Error.Exists(), request.Method == mcp.CallTool && mcp.IsToolError(answer.Result):
		e.Reason = "error"
	}
	return e
}
