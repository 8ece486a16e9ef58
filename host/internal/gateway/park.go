package gateway

import (
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// statePrefix starts every requestState that the gateway makes.
const statePrefix = "mcpherd:"

// A parking lets a modern client answer a legacy server's requests. The client's
// request is answered with input_required while the server's call stays open,
// and the client's retry takes that call up again. It is guarded by exchange.mu.
//
// A server on stdio does not say which call a request is for, so it may be for
// another of the client's calls, and is answered even if this one has ended.
type parking struct {
	peer *upstream.Peer
	// state is the unguessable requestState of the current round, if there is one.
	state string
	timer *time.Timer
	// open are the server's unanswered requests, by their keys in inputRequests.
	open    map[string]jsonrpc.Message
	lastKey int
	// outcome is the server's response, if it came while the client was away.
	outcome jsonrpc.Message
}

// requireInput puts a server's request to the client, and reports whether this
// exchange could carry it.
func (x *exchange) requireInput(peer *upstream.Peer, msg jsonrpc.Message) bool {
	x.mu.Lock()
	able := !x.over && x.original.client.IsModern() && mcp.TakesInput(x.original.Method) && mcp.CapabilityFor(msg.Method) != ""
	if able && x.parking == nil {
		x.parking = &parking{peer: peer, open: map[string]jsonrpc.Message{}}
	}
	able = able && x.parking.outcome.Raw == nil && len(x.parking.open) < maxAsks
	if able {
		x.parking.lastKey++
		x.parking.open[mcp.CapabilityFor(msg.Method)+"-"+strconv.Itoa(x.parking.lastKey)] = msg
	}
	x.mu.Unlock()
	if able {
		x.park()
	}
	return able
}

// park sends the client away for the open requests, if it is here and there are any.
func (x *exchange) park() {
	g := x.session.gateway
	x.mu.Lock()
	r, p := x.request, x.parking
	if r == nil || len(p.open) == 0 {
		x.mu.Unlock()
		return
	}
	var requests rawjson.Value
	for key, msg := range p.open {
		requests = requests.With(key, inputRequest(msg.Method, msg.Params.Delete("elicitationId")))
	}
	state := statePrefix + rand.Text()
	x.request, p.state = nil, state
	p.timer = time.AfterFunc(x.share.server.Timeout, func() { x.cancel(nil) })
	x.mu.Unlock()

	g.mu.Lock()
	g.parked[state] = x
	g.mu.Unlock()
	r.requireInput(requests, state)
}

// inputRequest always has params: the schema lets roots/list go without, but the
// Go SDK's client does not.
func inputRequest(method string, params rawjson.Value) rawjson.Value {
	if !params.IsObject() {
		params = rawjson.Value("{}")
	}
	return rawjson.Object("method", rawjson.String(method)).With("params", params)
}

// resume gives a parked exchange the client's retry. It reports false for a
// state that may be a server's own, as when one mcpherd stands behind another.
func (g *Gateway) resume(r *request, state string) bool {
	g.mu.Lock()
	x := g.parked[state]
	if x != nil && x.session == r.session && x.original.Method == r.Method {
		delete(g.parked, state)
	} else {
		x = nil
	}
	g.mu.Unlock()

	if x != nil {
		x.resume(r)
		return true
	}
	if b, _, err := r.session.route(r); err == nil && b.share.Load().currentEntry().IsModern() {
		return false
	}
	r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the requestState is not valid: it has expired, or was used already"))
	return true
}

func (x *exchange) resume(r *request) {
	x.mu.Lock()
	p := x.parking
	p.timer.Stop()
	var answers []jsonrpc.Message
	for key, response := range r.Params.Get("inputResponses").Members() {
		if asked, ok := p.open[key.Text()]; ok && response.IsObject() {
			answers = append(answers, jsonrpc.Response(asked.ID, response))
			delete(p.open, key.Text())
		}
	}
	over, outcome := x.over, p.outcome
	if !over {
		x.request = r
	}
	x.mu.Unlock()

	for _, answer := range answers {
		p.peer.Post(answer)
	}
	switch {
	case over && outcome.Raw != nil:
		x.unpark()
		r.relay(outcome)
	case over:
		r.fail(x.share.blame(errors.New("the call was cancelled")))
	case !r.onCancel(x.cancel):
		x.cancel(nil)
	default:
		x.park()
	}
}

// keepIfParked saves the response for a client that is away.
func (x *exchange) keepIfParked(response jsonrpc.Message) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.parking != nil && !x.over {
		x.parking.outcome = response.Clone()
	}
}

// unpark forgets a client that is not coming back, and answers for it.
func (x *exchange) unpark() {
	x.mu.Lock()
	p := x.parking
	if p == nil {
		x.mu.Unlock()
		return
	}
	state, open := p.state, p.open
	p.open = nil
	x.mu.Unlock()

	g := x.session.gateway
	g.mu.Lock()
	delete(g.parked, state)
	g.mu.Unlock()
	for _, asked := range open {
		p.peer.Post(jsonrpc.ErrorResponse(asked.ID, errors.New("the client did not answer")))
	}
}

// cancelParked ends the exchanges that wait for a session that has closed.
func (g *Gateway) cancelParked(s *Session) {
	g.mu.Lock()
	var waiting []*exchange
	for _, x := range g.parked {
		if x.session == s {
			waiting = append(waiting, x)
		}
	}
	g.mu.Unlock()
	for _, x := range waiting {
		x.cancel(nil)
	}
}
