package gateway

import (
	"errors"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxAsks is how many requests a client may be left to answer at once.
const maxAsks = 1000

// An ask is a request to a legacy client, a server's or our own, that is not
// answered yet.
type ask struct {
	original jsonrpc.Message
	// peer is the server that sent it as a request, if one did.
	peer *upstream.Peer
	// gathering is the round of input that it is part of, if any.
	gathering *gathering
	// answered gets the client's response, on loan.
	answered func(jsonrpc.Message)
}

// ask sends a request to the client under an id of the session's, on via's
// stream if that is open.
func (s *Session) ask(a *ask, via *request) error {
	s.mu.Lock()
	if len(s.asks) >= maxAsks || s.life.Err() != nil {
		s.mu.Unlock()
		return errors.New("the client has gone, or does not answer")
	}
	s.lastAsk++
	id := s.lastAsk
	s.asks[id] = a
	s.mu.Unlock()

	msg := a.original.WithID(rawjson.Int(id))
	if a.original.Params.Get(mcp.Meta, mcp.ProgressToken).Exists() {
		msg = msg.Set(rawjson.Int(id), "params", mcp.Meta, mcp.ProgressToken)
	}
	if via != nil && via.send(msg) || s.Outlet(msg) {
		return nil
	}
	s.takeAsk(id)
	return errors.New("the client has no stream open on which it could be asked")
}

func (s *Session) takeAsk(id int64) *ask {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.asks[id]
	delete(s.asks, id)
	return a
}

func (s *Session) answered(response jsonrpc.Message) {
	id, _ := response.ID.Int()
	if a := s.takeAsk(id); a != nil {
		a.answered(response)
	}
}

// passProgress tells a server how the client is getting on with its request.
func (s *Session) passProgress(msg jsonrpc.Message) {
	id, _ := msg.Params.Get(mcp.ProgressToken).Int()
	s.mu.Lock()
	a := s.asks[id]
	s.mu.Unlock()
	if a == nil || a.peer == nil {
		return
	}
	if token := a.original.Params.Get(mcp.Meta, mcp.ProgressToken); token.Exists() {
		a.peer.Post(msg.WithParams(msg.Params.Set(token, mcp.ProgressToken)))
	}
}

func (s *Session) takeAsks(match func(*ask) bool) map[int64]*ask {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := map[int64]*ask{}
	for id, a := range s.asks {
		if match(a) {
			taken[id] = a
			delete(s.asks, id)
		}
	}
	return taken
}

// withdrawAsks tells the client not to answer. params are those of the server's
// own cancellation, or nil.
func (s *Session) withdrawAsks(match func(*ask) bool, params rawjson.Value) {
	for id := range s.takeAsks(match) {
		s.push(jsonrpc.Notification(mcp.Cancelled, params.Set(rawjson.Int(id), "requestId")).Raw)
	}
}

// failAsks answers for a client that has gone.
func (s *Session) failAsks() {
	for _, a := range s.takeAsks(func(*ask) bool { return true }) {
		a.answered(jsonrpc.ErrorResponse(nil, errors.New("the client has gone")))
	}
}
