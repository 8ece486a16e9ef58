package gateway

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

var errWhose = errors.New(`mcpherd cannot tell which client this is for, as the server is shared; ` +
	`give it scope = "session" or max_concurrent_calls = 1`)

// ServerRequest implements [upstream.Handler].
func (l *link) ServerRequest(p *upstream.Peer, msg jsonrpc.Message, related upstream.Receiver) {
	var err error
	switch {
	case msg.Method == mcp.Ping:
		p.Post(jsonrpc.Response(msg.ID, rawjson.Value("{}")))
	case msg.Method == mcp.ListRoots && l.offersRoots:
		l.answerRoots(p, msg.ID.Clone())
	default:
		err = l.passRequest(p, msg.Clone(), related)
	}
	if err != nil {
		fmt.Fprintf(l.process.Log(), "mcpherd: refused %s: %v\n", msg.Method, err)
		p.Post(jsonrpc.ErrorResponse(msg.ID, err))
	}
}

func (l *link) passRequest(p *upstream.Peer, msg jsonrpc.Message, related upstream.Receiver) error {
	session, calls := l.addressee(p, msg, related)
	if session == nil {
		return errWhose
	}
	client := session.currentHello()
	var via *request
	if len(calls) > 0 {
		client, via = calls[0].original.client, calls[0].currentRequest()
	}
	if capability := mcp.CapabilityFor(msg.Method); capability != "" && !client.Can(capability) {
		return jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, `the client does not support %s; `+
			`with scope = "session" a server is offered only what its client supports (max_concurrent_calls does not change that)`, capability)
	}
	if !client.IsModern() {
		return session.ask(&ask{peer: p, original: msg, answered: func(answer jsonrpc.Message) {
			p.Post(jsonrpc.Split(answer.WithID(msg.ID)))
		}}, via)
	}
	if slices.ContainsFunc(calls, func(x *exchange) bool { return x.requireInput(p, msg) }) {
		return nil
	}
	return fmt.Errorf("a client of revision %s can be asked only for sampling, elicitation or roots, and only during its own call", mcp.Modern)
}

// addressee finds the client that a server's message is for, and that client's
// calls, the live ones first. Where that would be a guess, it finds none.
func (l *link) addressee(p *upstream.Peer, msg jsonrpc.Message, related upstream.Receiver) (*Session, []*exchange) {
	if x, ok := related.(*exchange); ok {
		return x.session, []*exchange{x}
	}
	calls := unanswered(p)
	if owner := l.taskOwner(msg); owner != nil {
		calls = slices.DeleteFunc(calls, func(x *exchange) bool { return x.session != owner || owner.Stateless })
		return owner, calls
	}
	if len(calls) == 0 {
		if members := l.currentMembers(); len(members) == 1 && !members[0].session.Stateless {
			return members[0].session, nil
		}
		return nil, nil
	}
	// A stateless session stands for many clients, one to a call.
	session := calls[0].session
	if session.Stateless && len(calls) > 1 || slices.ContainsFunc(calls, func(x *exchange) bool { return x.session != session }) {
		return nil, nil
	}
	return session, calls
}

func unanswered(p *upstream.Peer) []*exchange {
	var live, others []*exchange
	for _, receiver := range p.Unanswered() {
		if x, ok := receiver.(*exchange); ok && x.currentRequest() != nil {
			live = append(live, x)
		} else if ok {
			others = append(others, x)
		}
	}
	return append(live, others...)
}

// ServerNotification implements [upstream.Handler].
func (l *link) ServerNotification(p *upstream.Peer, msg jsonrpc.Message, related upstream.Receiver) {
	if changed := slices.DeleteFunc(mcp.Lists(), func(list mcp.List) bool { return list.Changed() != msg.Method }); len(changed) > 0 {
		l.markChanged(changed)
		return
	}
	switch msg.Method {
	case mcp.Acknowledged:
		l.acknowledged()
	case mcp.ResourceUpdated:
		for _, b := range l.currentMembers() {
			b.resourceUpdated(msg)
		}
	case mcp.Cancelled:
		id := msg.Params.Get("requestId")
		for _, b := range l.currentMembers() {
			b.session.withdrawAsks(func(a *ask) bool { return a.peer == p && sameID(a.original.ID, id) }, msg.Params)
		}
	default:
		if session, calls := l.addressee(p, msg, related); session != nil {
			session.passNotification(msg, calls)
		}
		l.observeTask(msg.Params, false)
	}
}

// passNotification sends a notification on the stream of one of the calls, or
// else outside any.
func (s *Session) passNotification(msg jsonrpc.Message, calls []*exchange) {
	wants := func(client mcp.Client) bool {
		if msg.Method != mcp.LogMessage {
			return true
		}
		// A modern client gets logs only if it asks; a legacy one unless it says not.
		return (client.Level != "" || !client.IsModern()) && client.Level.Admits(mcp.Level(msg.Params.Get("level").Text()))
	}
	for _, x := range calls {
		if r := x.currentRequest(); r != nil && wants(r.client) && r.send(msg.Raw) {
			return
		}
	}
	if hello := s.currentHello(); !hello.IsModern() && wants(hello) {
		s.push(msg.Raw)
	}
}
