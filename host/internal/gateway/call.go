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
	c, forward := proxy.New(r, r.hello, &s.suspended), s.forward
	if s.gateway.Hook != nil {
		forward = s.callThroughHook
	}
	if b, answer, err := forward(r, t, c); errors.Is(err, errAskForRoots) {
		r.requireRoots()
	} else {
		s.conclude(r, b, answer, err, c.Finish)
	}
}

// forward takes a call to its server, and returns the answer, which is lent.
func (s *Session) forward(r *request, t turns, c *proxy.Call) (b *backend.Backend, answer jsonrpc.Message, err error) {
	b, err = s.reach(r, t, func(waiting context.Context, h *pool.Handle, route routing.Route, continued *backend.Backend) error {
		target := proxy.Target{
			Member: h.Member, Backend: cmp.Or(continued, h.Backend()), Message: route.Rename(r.msg), Params: route.Params,
			Claim:      supervise.Claim{Since: r.arrived, Urgent: continued != nil || mcp.AboutTask(r.msg.Method)},
			ServerInfo: s.serverInfo, Output: s.listedOutput(r, route), Sent: func() { t.keep(nil) },
		}
		r.ownName = route.Name
		err := r.check(route, target.Backend)
		if err != nil {
			return err
		}
		serving := target.Backend
		target.Permit = func() error {
			if err := s.checkPin(waiting, r, serving); err != nil || continued != nil {
				return err
			}
			return s.checkVisible(r, h, serving)
		}
		if answer, err = c.Do(waiting, target); err == nil {
			s.remember(r, route, target.Backend, answer)
		} else {
			err = target.Backend.Blame(err)
			if jsonrpc.Code(err) != 0 {
				err = errors.New(err.Error()) // The code is not the server's answer to this request.
			}
		}
		return err
	})
	return b, answer, err
}

// A use is what a request does with its server. continued is set if it takes up
// earlier work there.
type use func(waiting context.Context, h *pool.Handle, route routing.Route, continued *backend.Backend) error

// reach finds the request's server, waits for its turn, and uses the server. If that
// is replaced before the request is sent, the request keeps its turn at the next.
func (s *Session) reach(r *request, t turns, use use) (*backend.Backend, error) {
	for first := true; ; first = false {
		h, err := s.find(r)
		if err != nil {
			return nil, err
		}
		b := h.Backend()
		limit := b.Server().ConnectTimeout + b.Server().Timeout
		waiting, cancel := awake.WithTimeout(r.ctx, limit, errWaited)
		_, route, _ := s.route(r)
		if continued := h.Member.Continues(route.Rename(r.msg)); continued != nil && first {
			t.keep(nil)
			err = use(waiting, h, route, continued)
		} else {
			err = s.inTurn(waiting, r, h, t, use)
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

func (s *Session) inTurn(waiting context.Context, r *request, h *pool.Handle, t turns, use use) error {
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
		return err
	}
	// The lists and the filters may be new by now.
	b := h.Backend()
	listed := b.Entry().Listed()
	now, route, err := s.route(r)
	switch {
	case now == h:
		return use(waiting, h, route, nil)
	case now == nil && !slices.Contains(s.currentView().handles, h):
		return h.Backend().Blame(cmp.Or(context.Cause(s.life), errRemoved))
	case now == nil && listed && h.Backend() == b:
		return err
	}
	return supervise.ErrReplaced
}

// find is route for a name that may be in a list that has not come in yet.
func (s *Session) find(r *request) (*pool.Handle, error) {
	h, _, err := s.route(r)
	if err == nil {
		return h, nil
	}
	subject := routing.SubjectOf(r.msg)
	v, failure := s.await(r.ctx, prepare(s.candidates(r), subject.List, !subject.Prefixed()))
	if h, _, err = s.routeIn(v, r); err != nil && (subject.Prefixed() || r.ctx.Err() != nil) {
		err = cmp.Or(failure, err)
	}
	return h, err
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

// conclude emits a call's one event, and answers it. b is nil if it reached no server.
func (s *Session) conclude(r *request, b *backend.Backend, answer jsonrpc.Message, err error, finish func(jsonrpc.Message)) {
	if err != nil {
		answer = r.errorResponse(err)
	}
	if observe := s.gateway.observer; observe != nil {
		e := proxy.Outcome(r.ctx, r.msg, r.ownName, answer, err)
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
		observe(e)
	}
	finish(answer)
}
