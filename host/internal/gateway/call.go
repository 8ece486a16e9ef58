package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/proxy"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

var (
	errWaited  = errors.New("waited too long")
	errRemoved = errors.New("it was removed from the configuration, and the call was not sent")
	errHidden  = errors.New("the tool was hidden by a filter or profile while the call waited, and it was not sent")
)

// turns are a request's places in line, one for each server that it may be for.
type turns map[*pool.Handle]*pool.Turn

// takeTurns is called as the request arrives, which is what keeps requests in order.
func (s *Session) takeTurns(r *request) turns {
	t := turns{}
	for _, h := range s.candidates(r) {
		t[h] = h.TakeTurn()
	}
	return t
}

// keep gives up all turns but the one for h, which may be nil.
func (t turns) keep(h *pool.Handle) {
	for other, turn := range t {
		if other != h {
			turn.Done()
			delete(t, other)
		}
	}
	if h != nil && t[h] == nil {
		t[h] = h.TakeTurn()
	}
}

// call serves a request that only a server can answer.
func (s *Session) call(r *request, t turns) {
	defer s.gateway.calls.Add(-1)
	defer t.keep(nil)
	for h := range t {
		s.gateway.renew(h.Outdated)
	}
	c := proxy.New(r, r.hello, &s.suspended)
	var o outcome
	if s.gateway.Hook == nil {
		s.forward(r, t, c, &o)
	} else {
		s.callThroughHook(r, t, c, &o)
	}
	if errors.Is(o.err, errAskForRoots) {
		r.requireRoots()
	} else {
		s.conclude(r, &o, c.Finish)
	}
}

// An outcome is how a call has ended.
type outcome struct {
	// backend is nil if it reached no server.
	backend *backend.Backend
	// answer is lent.
	answer jsonrpc.Message
	err    error
}

// forward takes a call to its server.
func (s *Session) forward(r *request, t turns, c *proxy.Call, o *outcome) {
	o.backend, o.err = s.reach(r, t, func(waiting context.Context, to *destination) error {
		target, err := s.target(waiting, r, t, to)
		if err != nil {
			return err
		}
		if o.answer, err = c.Do(waiting, target); err == nil {
			s.remember(r, to.route, target.Backend, o.answer.Result)
		} else if err = target.Backend.Blame(err); jsonrpc.Code(err) != 0 {
			err = errors.New(err.Error()) // The code is not the server's answer to this request.
		}
		return err
	})
}

// target describes a call to the proxy, unless it may not be sent.
func (s *Session) target(waiting context.Context, r *request, t turns, to *destination) (*proxy.Target, error) {
	b := cmp.Or(to.continued, to.handle.Backend())
	r.ownName = to.route.Name
	return &proxy.Target{
		Member: to.handle.Member, Backend: b, Message: to.route.Rename(r.msg), Params: to.route.Params,
		Claim:      supervise.Claim{Since: r.arrived, Urgent: to.continued != nil || mcp.AboutTask(r.msg.Method)},
		ServerInfo: s.serverInfo, Output: s.listedOutput(r, to.route), Sent: func() { t.keep(nil) },
		Permit: func() error {
			if err := s.checkPin(waiting, r, b); err != nil || to.continued != nil {
				return err
			}
			return s.checkVisible(r, to.handle, b)
		},
	}, r.check(to.route, b)
}

// A destination is where a request has been found to belong.
type destination struct {
	handle *pool.Handle
	route  routing.Route
	// continued is set if the request takes up earlier work there.
	continued *backend.Backend
}

// A use is what a request does with its server.
type use func(waiting context.Context, to *destination) error

// reach finds the request's server, waits for its turn, and uses the server. If that
// is replaced before the request is sent, the request keeps its turn at the next.
func (s *Session) reach(r *request, t turns, use use) (*backend.Backend, error) {
	for first := true; ; first = false {
		to, err := s.find(r)
		if err != nil {
			return nil, err
		}
		h, b := to.handle, to.handle.Backend()
		limit := b.Server().ConnectTimeout + b.Server().Timeout
		waiting, cancel := awake.WithTimeout(r.ctx, limit, errWaited)
		if to.continued != nil && first {
			t.keep(nil)
		} else {
			to, err = s.awaitTurn(waiting, r, h, t)
		}
		if err == nil {
			err = use(waiting, to)
		}
		cancel()

		switch {
		case errors.Is(err, errWaited):
			return b, b.Blame(fmt.Errorf("the call waited %s for its turn, and was not sent (the server is %s)", limit, h.Backend().Instance.State()))
		case !errors.Is(err, supervise.ErrReplaced):
			return b, err
		}
		if err = s.catchUp(); err != nil {
			return b, err
		}
	}
}

// awaitTurn returns once the request may be sent to h.
func (s *Session) awaitTurn(waiting context.Context, r *request, h *pool.Handle, t turns) (*destination, error) {
	t.keep(h)
	// The fill comes before the turn, so that all who wait share its outcome.
	err := h.Backend().Fill().Wait(waiting, true)
	if err == nil {
		err = t[h].Wait(waiting)
	}
	if err == nil {
		err = s.awaitRoots(waiting, r, h)
	}
	if err != nil {
		return nil, err
	}
	// The lists and the filters may be new by now.
	b := h.Backend()
	listed := b.Entry().Listed()
	now, route, err := s.route(r)
	switch {
	case now == h:
		return &destination{handle: h, route: route}, nil
	case now == nil && !slices.Contains(s.currentView().handles, h):
		return nil, h.Backend().Blame(cmp.Or(context.Cause(s.life), errRemoved))
	case now == nil && listed && h.Backend() == b:
		return nil, err
	}
	return nil, supervise.ErrReplaced
}

// find is route for a name that may be in a list that has not come in yet.
func (s *Session) find(r *request) (*destination, error) {
	h, route, err := s.routeIn(s.recentView(), r)
	if err != nil {
		subject := routing.SubjectOf(r.msg)
		v, failure := s.await(r.ctx, prepare(s.candidates(r), subject.List, !subject.Prefixed()))
		if h, route, err = s.routeIn(v, r); err != nil && (subject.Prefixed() || r.ctx.Err() != nil) {
			err = cmp.Or(failure, err)
		}
	}
	if err != nil {
		return nil, err
	}
	return &destination{handle: h, route: route, continued: h.Member.Continues(route.Rename(r.msg))}, nil
}

// resume takes a retry that brings input to mcpherd, and reports whether that was
// all there was to do.
func (s *Session) resume(r *request) bool {
	state := r.Params().Get("requestState").Text()
	switch {
	case state == rootsState && !s.client.Stateless:
		r.takeRoots()
		return false
	case state == proxy.URLState:
		for _, response := range r.Params().Get("inputResponses").Members() {
			if !response.Get("action").Is("accept") {
				r.fail(errors.New("the server needs the user to visit a URL, and the user did not"))
				return true
			}
		}
		r.dropInput()
		return false
	case !strings.HasPrefix(state, proxy.StatePrefix):
		return false
	case s.suspended.Resume(state, r.msg.Method, r):
		return true
	}
	// It may be a server's own, as when one mcpherd stands behind another.
	if h, _, err := s.route(r); err == nil && h.Backend().Entry().IsModern() {
		return false
	}
	r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the requestState is not valid: it has expired, or was used already"))
	return true
}

// check compares a request with its permit and its server's limit, and a modern HTTP
// request's Mcp-Param headers with its arguments.
func (r *request) check(route routing.Route, b *backend.Backend) error {
	if r.permit != nil && *r.permit != (permit{b.Server().Label, route.Name}) {
		return errRerouted
	}
	if limit := b.Server().MaxMessageSize; len(r.msg.Raw) > limit {
		return jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "the request is over the limit of %d bytes (max_message_size), and was not sent", limit)
	}
	for _, p := range route.Params {
		if r.header != nil {
			if err := mcp.CheckHeader(p.Header, r.header.Values(p.Header), r.Params().Get("arguments").Get(p.Path...)); err != nil {
				return err
			}
		}
	}
	return nil
}

// conclude emits a call's one event, and answers it.
func (s *Session) conclude(r *request, o *outcome, finish func(jsonrpc.Message)) {
	if o.err != nil {
		o.answer = r.errorResponse(o.err)
	}
	if s.gateway.observer != nil {
		s.report(r, o)
	}
	finish(o.answer)
}

func (s *Session) report(r *request, o *outcome) {
	e, b := proxy.Outcome(r.ctx, r.msg, r.ownName, o.answer, o.err), o.backend
	e.Duration, e.Client, e.ClientPID, e.Workspace = time.Since(r.arrived), r.hello.Info.Get("name").Text(), s.client.PID, s.client.Dir
	e.Identity = s.client.Identity
	if e.Server, e.ServerName = s.client.Server, s.client.Server; b == nil {
		if candidates := s.candidates(r); len(candidates) == 1 {
			b = candidates[0].Backend()
		}
	}
	if b != nil {
		e.Server, e.ServerName, e.Instance = b.Server().Label, b.Server().Name, b.ID
	}
	s.gateway.observer(e)
}
