package gateway

import (
	"errors"
	"fmt"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxQuestions is how many requests a client may be left to answer at once.
const maxQuestions = 1000

// questions are the requests that a legacy client has yet to answer, by their ids.
type questions struct {
	mu     sync.Mutex
	open   map[int64]backend.Question
	last   int64
	closed bool
}

// Ask implements [backend.Client].
func (s *Session) Ask(q backend.Question) (backend.Withdraw, error) { return s.ask(q, nil) }

// ask sends a question under an id of the session's, on via's stream if that is open.
func (s *Session) ask(q backend.Question, via *request) (backend.Withdraw, error) {
	if s.Hello().IsModern() {
		return nil, fmt.Errorf("a client of revision %s can be asked only for sampling, elicitation or roots, and only during its own call", mcp.Modern)
	}
	id, ok := s.questions.add(q)
	if !ok {
		return nil, errors.New("the client has gone, or does not answer")
	}
	send := func(msg []byte) bool { return via != nil && via.Send(msg) || s.client.Outlet(msg) }
	msg := q.WithID(rawjson.Int(id))
	if q.Params.Get(mcp.Meta, mcp.ProgressToken).Exists() {
		msg = msg.Set(rawjson.Int(id), "params", mcp.Meta, mcp.ProgressToken)
	}
	if !send(msg) {
		s.questions.take(id)
		return nil, errors.New("the client has no stream open on which it could be asked")
	}
	return func(params rawjson.Value) {
		if _, open := s.questions.take(id); open {
			send(jsonrpc.Notification(mcp.Cancelled, params.Set(rawjson.Int(id), "requestId")).Raw)
		}
	}, nil
}

func (t *questions) add(q backend.Question) (id int64, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || len(t.open) >= maxQuestions {
		return 0, false
	}
	if t.open == nil {
		t.open = map[int64]backend.Question{}
	}
	t.last++
	t.open[t.last] = q
	return t.last, true
}

func (t *questions) take(id int64) (backend.Question, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q, open := t.open[id]
	delete(t.open, id)
	return q, open
}

func (t *questions) answer(response jsonrpc.Message) {
	id, _ := response.ID.Int()
	if q, open := t.take(id); open {
		q.Reply(response)
	}
}

// progress tells a server how the client is getting on with its question.
func (t *questions) progress(msg jsonrpc.Message) {
	id, _ := msg.Params.Get(mcp.ProgressToken).Int()
	t.mu.Lock()
	q := t.open[id]
	t.mu.Unlock()
	if token := q.Params.Get(mcp.Meta, mcp.ProgressToken); token.Exists() {
		q.Reply(msg.WithParams(msg.Params.Set(token, mcp.ProgressToken)))
	}
}

// failAll answers for a client that has gone.
func (t *questions) failAll() {
	t.mu.Lock()
	open := t.open
	t.open, t.closed = nil, true
	t.mu.Unlock()
	for _, q := range open {
		q.Reply(jsonrpc.ErrorResponse(nil, errors.New("the client has gone")))
	}
}
