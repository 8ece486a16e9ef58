package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxQuestions is how many of its requests a server may have unanswered.
const maxQuestions = 10_000

// A Question is a server's request, until it is answered or withdrawn.
type Question struct {
	Request jsonrpc.Message
	peer    *Peer
	// withdraw is guarded by peer.mu.
	withdraw func(params rawjson.Value)
}

func (p *Peer) question(msg jsonrpc.Message, seq uint64) {
	if msg.Method == mcp.Ping {
		p.Post(jsonrpc.Response(msg.ID, rawjson.Value("{}")))
		return
	}
	q := &Question{Request: msg.Clone(), peer: p}
	p.mu.Lock()
	p.questions[jsonrpc.Key(msg.ID)] = q
	open := len(p.questions)
	p.mu.Unlock()
	if open > maxQuestions {
		q.Refuse(errors.New("too many requests are unanswered already"))
	} else {
		p.Handler.ServerRequest(q, p.related(seq))
	}
}

// take ends the question, and reports whether it was open.
func (q *Question) take() (withdraw func(rawjson.Value), open bool) {
	p, key := q.peer, jsonrpc.Key(q.Request.ID)
	p.mu.Lock()
	defer p.mu.Unlock()
	if open = p.questions[key] == q; open {
		delete(p.questions, key)
	}
	return q.withdraw, open
}

// Open reports whether the server still waits for an answer.
func (q *Question) Open() bool {
	q.peer.mu.Lock()
	defer q.peer.mu.Unlock()
	return q.peer.questions[jsonrpc.Key(q.Request.ID)] == q
}

// Reply passes on a client's progress, or its answer under whatever id.
func (q *Question) Reply(msg jsonrpc.Message) {
	if !msg.IsResponse() {
		q.peer.Post(msg)
	} else if _, open := q.take(); open {
		q.peer.Post(jsonrpc.Split(msg.WithID(q.Request.ID)))
	}
}

// Refuse answers with an error, and withdraws the question from whoever has it.
func (q *Question) Refuse(err error) {
	if q.end(nil) {
		fmt.Fprintf(q.peer.Log, "mcpherd: refused %s: %v\n", q.Request.Method, err)
		q.peer.Post(jsonrpc.ErrorResponse(q.Request.ID, err))
	}
}

// OnWithdrawal says whom to tell if the answer is no longer wanted. params are
// those of the server's own cancellation, or nil.
func (q *Question) OnWithdrawal(withdraw func(params rawjson.Value)) {
	q.peer.mu.Lock()
	q.withdraw = withdraw
	q.peer.mu.Unlock()
	if !q.Open() || context.Cause(q.peer.life) != nil {
		withdraw(nil)
	}
}

func (q *Question) end(params rawjson.Value) bool {
	withdraw, open := q.take()
	if open && withdraw != nil {
		withdraw(params)
	}
	return open
}

func (p *Peer) withdrawn(params rawjson.Value) {
	p.mu.Lock()
	q := p.questions[jsonrpc.Key(params.Get("requestId"))]
	p.mu.Unlock()
	if q != nil {
		q.end(params)
	}
}
