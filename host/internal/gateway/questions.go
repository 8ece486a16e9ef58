package gateway

import (
	"errors"
	"fmt"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Ask implements [backend.Client].
func (s *Session) Ask(q backend.Question) (backend.Withdraw, error) { return s.ask(q, nil) }

// ask sends a question under an id of the session's, on via's stream if that is open.
func (s *Session) ask(q backend.Question, via *request) (backend.Withdraw, error) {
	if s.Hello().IsModern() {
		return nil, fmt.Errorf("a client of revision %s can be asked only for sampling, elicitation or roots, and only during its own call", mcp.Modern)
	}
	id, ok := s.questions.Add(q)
	if !ok {
		return nil, errors.New("the client has gone, or does not answer")
	}
	send := func(msg []byte) bool { return via != nil && via.Send(msg) || s.client.Outlet(msg) }
	msg := q.WithID(rawjson.Int(id))
	if q.Params.Get(mcp.Meta, mcp.ProgressToken).Exists() {
		msg = msg.Set(rawjson.Int(id), "params", mcp.Meta, mcp.ProgressToken)
	}
	if !send(msg) {
		s.questions.Take(id)
		return nil, errors.New("the client has no stream open on which it could be asked")
	}
	return func(params rawjson.Value) {
		if _, open := s.questions.Take(id); open {
			send(jsonrpc.Notification(mcp.Cancelled, params.Set(rawjson.Int(id), "requestId")).Raw)
		}
	}, nil
}
