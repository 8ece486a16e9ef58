package gateway

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxRequests is how many requests one session may have unanswered.
const maxRequests = 20_000

// A Responder carries what is said in answer to one request. Its methods are
// never called at once, must not wait, and must not keep the bytes.
type Responder interface {
	// Send passes on a message that comes before the answer, and reports
	// whether it could.
	Send(msg []byte) bool
	// Finish passes on the answer, which is nil if the request was cancelled.
	// It is called once, last.
	Finish(answer []byte)
}

// A request is a client's request, from its arrival to its one answer.
type request struct {
	// Message is edited on its way to a server; id stays as it came.
	jsonrpc.Message
	id      rawjson.Value
	session *Session
	client  mcp.Client
	header  http.Header
	// state is the requestState that it came with.
	state string
	// wantsTask says that a legacy client asked for a task.
	wantsTask     bool
	wantsProgress bool
	// arrived is set only if someone observes calls.
	arrived time.Time
	// place is among the session's requests.
	place

	// mu is held while the responder is used, so that nothing follows the answer.
	mu        sync.Mutex
	responder Responder // nil once finished
	cancelled func(params rawjson.Value)
}

// accept checks a request, works out who sent it, and registers it.
func (s *Session) accept(r *request) error {
	var found [4]rawjson.Value
	err := jsonrpc.Pick(r.Params, found[:],
		mcp.Meta, "ref", "requestState", "task",
		"name", "uri", "arguments", "taskId", "inputResponses")
	meta, ref, state, task := found[0], found[1], found[2], found[3]
	r.state, r.wantsTask = state.Text(), task.Exists()
	if err == nil && ref != nil {
		err = jsonrpc.Unambiguous(ref, "type", "name", "uri")
	}
	if err == nil && meta != nil {
		var token [1]rawjson.Value
		err = jsonrpc.Pick(meta, token[:], mcp.ProgressToken, mcp.MetaRevision, mcp.MetaCapabilities)
		r.wantsProgress = token[0].Exists()
	}
	if err == nil {
		r.client, err = s.identify(r, meta)
	}
	if err != nil {
		return err
	}
	if s.gateway.stopping.Load() && r.state == "" {
		return mcp.NotRunError()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.requests) >= maxRequests {
		return jsonrpc.Errorf(jsonrpc.CodeInternalError, "%d requests are unanswered already; this one was not sent", maxRequests)
	}
	s.requests.add(r)
	return context.Cause(s.life)
}

func (r *request) isOpen() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.responder != nil
}

// send passes on a message ahead of the answer.
func (r *request) send(msg []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.responder != nil && r.responder.Send(msg)
}

// finish ends the request, and reports whether it was still open.
func (r *request) finish(answer []byte) bool {
	r.mu.Lock()
	responder := r.responder
	r.responder = nil
	if responder != nil {
		responder.Finish(answer)
	}
	r.mu.Unlock()

	r.session.mu.Lock()
	defer r.session.mu.Unlock()
	r.session.requests.remove(r)
	return responder != nil
}

// relay answers with a server's response.
func (r *request) relay(response jsonrpc.Message) {
	response.LendWithID(r.id, func(answer []byte) { r.finish(answer) })
}

// reply answers with a result of the gateway's own making.
func (r *request) reply(result rawjson.Value) {
	if r.client.IsModern() {
		result = modernResult(r.Method, result, r.session.serverInfo())
	}
	r.finish(jsonrpc.Response(r.id, result).Raw)
}

func (r *request) fail(err error) {
	if errors.Is(err, ErrClosed) || errors.Is(err, supervise.ErrClosed) && r.session.gateway.stopping.Load() {
		err = mcp.NotRunError()
	}
	r.finish(jsonrpc.ErrorResponse(r.id, err).Raw)
}

// requireInput answers a modern client with requests of a server's, or of ours.
func (r *request) requireInput(requests rawjson.Value, state string) {
	r.reply(rawjson.Object("resultType", rawjson.String(inputRequired)).
		With("inputRequests", requests).With("requestState", rawjson.String(state)))
}

// onCancel sets what a cancellation must undo. It reports false, and sets
// nothing, if the request has ended already.
func (r *request) onCancel(undo func(params rawjson.Value)) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.responder != nil {
		r.cancelled = undo
	}
	return r.responder != nil
}

// cancel ends the request with no answer. params are the client's, or nil.
func (r *request) cancel(params rawjson.Value) { r.end(nil, params) }

// end finishes a request whose work is still going on, and undoes that.
func (r *request) end(answer []byte, params rawjson.Value) {
	if r.finish(answer) && r.cancelled != nil {
		r.cancelled(params)
	}
}
