package gateway

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/proxy"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/translate"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxRequests is how many requests one session may have unanswered.
const maxRequests = 20_000

// A Responder carries what is said in answer to one request. Its methods are
// never called at once, and must not keep the bytes. One that waits holds up the
// server whose message it is.
type Responder interface {
	// Send passes on a message that comes before the answer, and reports
	// whether it could.
	Send(msg []byte) bool
	// Finish passes on the answer, which is nil if the request was cancelled.
	// It is called once, last.
	Finish(answer []byte)
}

// A request is a client's request, from its arrival to its one answer. It is a
// [proxy.Request].
type request struct {
	session *Session
	msg     jsonrpc.Message
	// hello is the client as this request presents it.
	hello   mcp.Client
	header  http.Header
	arrived time.Time
	// ownName is the server's for its subject, once it is routed.
	ownName string
	// permit is nil unless there is a hook.
	permit *permit
	// size is what it holds of the session's account.
	size   int
	ctx    context.Context
	cancel context.CancelCauseFunc

	// mu is held while the responder is used, so that nothing follows the answer.
	mu        sync.Mutex
	responder Responder // nil once finished
}

// accept checks a request, works out who sent it, and registers it. With an error,
// the request is good only for being answered at once.
func (s *Session) accept(msg jsonrpc.Message, responder Responder, header http.Header) (*request, error) {
	r := &request{session: s, msg: msg, responder: responder, header: header, arrived: time.Now()}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	if err := checkMembers(msg.Params); err != nil {
		return r, err
	}
	state := msg.Params.Get("requestState")
	if continues := mcp.AboutTask(msg.Method) || state.Exists() && !state.Is(rootsState) && !state.Is(proxy.URLState); !s.gateway.Admitting() && !continues {
		return r, ErrClosed
	}
	if !s.held.Reserve(len(msg.Raw)) {
		return r, errors.New("too many bytes of earlier requests are unanswered; this one was not sent")
	}
	r.size, r.msg = len(msg.Raw), msg.Clone()
	var err error
	if r.hello, err = s.identify(r.msg); err == nil {
		err = s.requests.add(r)
	}
	if err == nil {
		err = context.Cause(s.life)
	}
	return r, err
}

// checkMembers refuses params that a server could read otherwise than we do.
func checkMembers(params rawjson.Value) error {
	var found [2]rawjson.Value
	err := jsonrpc.Pick(params, found[:], mcp.Meta, "ref", "requestState", "task", "name", "uri", "arguments", "taskId", "inputResponses")
	if err == nil {
		err = jsonrpc.Unambiguous(found[0], mcp.ProgressToken, mcp.MetaRevision, mcp.MetaCapabilities)
	}
	if err == nil {
		err = jsonrpc.Unambiguous(found[1], "type", "name", "uri")
	}
	return err
}

func (r *request) Context() context.Context { return r.ctx }
func (r *request) Cancel(cause error)       { r.cancel(cause) }
func (r *request) Params() rawjson.Value    { return r.msg.Params }

func (r *request) Ask(q backend.Question) (backend.Withdraw, error) { return r.session.ask(q, r) }

func (r *request) Send(msg []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.responder != nil && r.responder.Send(msg)
}

func (r *request) Answer(response jsonrpc.Message) { response.LendWithID(r.msg.ID, r.finish) }

func (r *request) RequireInput(requests rawjson.Value, state string) {
	r.reply(translate.InputRequired(requests, state))
}

// dropInput makes a retry the request that it was at first.
func (r *request) dropInput() {
	params := r.Params().Delete("inputResponses").Delete("requestState")
	r.msg.Raw = r.msg.Raw.Set(params, "params")
	r.msg.Params = r.msg.Raw.Get("params")
}

func (r *request) finish(answer []byte) {
	r.mu.Lock()
	responder := r.responder
	r.responder = nil
	if responder != nil {
		responder.Finish(answer)
	}
	r.mu.Unlock()
	if responder != nil {
		r.session.requests.remove(r)
	}
	if responder != nil && r.size > 0 {
		r.session.held.Release(r.size)
	}
}

// reply answers with a result of the gateway's own making.
func (r *request) reply(result rawjson.Value) {
	if r.hello.IsModern() {
		result = translate.ModernResult(result, r.msg.Method, r.session.serverInfo())
	}
	r.finish(jsonrpc.Response(r.msg.ID, result).Raw)
}

func (r *request) fail(err error) { r.finish(r.errorResponse(err).Raw) }

func (r *request) errorResponse(err error) jsonrpc.Message {
	if errors.Is(err, ErrClosed) || errors.Is(err, supervise.ErrClosed) {
		err = mcp.NotRunError()
	}
	return jsonrpc.ErrorResponse(r.msg.ID, err)
}

// drop ends the request with no answer, and its work too. params are those of the
// client's cancellation, or nil.
func (r *request) drop(params rawjson.Value) {
	r.mu.Lock()
	open := r.responder != nil
	r.mu.Unlock()
	if open {
		r.finish(nil)
		r.cancel(&upstream.Cancellation{Params: params})
	}
}

// requests are a session's unanswered ones.
type requests struct {
	mu   sync.Mutex
	open map[*request]struct{}
	// byID lacks those of a stateless session, whose ids mean nothing to each other.
	byID      map[string]*request
	listeners map[*request]*listener
}

func (t *requests) add(r *request) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.open) >= maxRequests {
		return jsonrpc.Errorf(jsonrpc.CodeInternalError, "%d requests are unanswered already; this one was not sent", maxRequests)
	}
	if t.open == nil {
		t.open, t.byID, t.listeners = map[*request]struct{}{}, map[string]*request{}, map[*request]*listener{}
	}
	t.open[r] = struct{}{}
	if !r.session.client.Stateless {
		t.byID[jsonrpc.Key(r.msg.ID)] = r
	}
	return nil
}

func (t *requests) remove(r *request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, r)
	delete(t.listeners, r)
	if key := jsonrpc.Key(r.msg.ID); t.byID[key] == r {
		delete(t.byID, key)
	}
}

func (t *requests) find(id rawjson.Value) *request {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[jsonrpc.Key(id)]
}

func (t *requests) all() []*request {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.open))
}

func (t *requests) inFlight() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open) - len(t.listeners)
}
