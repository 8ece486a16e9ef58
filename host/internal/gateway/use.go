package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// use handles a request that only a server can answer.
func (s *Session) use(r *request) {
	switch {
	case r.state == rootsState && !s.Stateless:
		r.takeRoots()
	case strings.HasPrefix(r.state, statePrefix) && s.gateway.resume(r, r.state):
		return
	}
	s.withRoute(r, forward)
}

func forward(r *request, b *binding, route routing.Route) {
	if limit := b.server.Load().MaxMessageSize; len(r.Raw) > limit {
		r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "the request is over the limit of %d bytes (max_message_size), and was not sent", limit))
		return
	}
	if err := r.checkParams(route); err != nil {
		r.fail(err)
		return
	}
	if r.session.Server == "" {
		if subject := subjectOf(r); subject.prefixed() {
			r.Message = jsonrpc.Split(r.Raw.AppendReplaced(nil, subject.name, rawjson.String(route.Name)))
		}
	}
	newExchange(r, b, route.Params).submit()
}

// A routed function goes on with a request whose server is known.
type routed func(*request, *binding, routing.Route)

// withRoute finds the request's server, and calls then once the client may use it.
func (s *Session) withRoute(r *request, then routed) {
	b, route, err := s.route(r)
	if err == nil {
		b.whenPrepared(r, route, then)
		return
	}
	// The name may be in a list that has not come in yet.
	subject := subjectOf(r)
	list, name, byPrefix := subject.list, subject.name.Text(), subject.prefixed()
	candidates := slices.DeleteFunc(slices.Clone(s.currentView().bindings), func(b *binding) bool {
		return s.Server != "" || list == "" || byPrefix && !routing.MayOffer(b.server.Load().Tools.Prefix, name)
	})
	wait, needed := s.prepareLists(candidates, list, !byPrefix)
	inlineIf(!needed, func() {
		failure := wait()
		if b, route, err := s.route(r); err == nil {
			b.whenPrepared(r, route, then)
		} else if byPrefix {
			r.fail(cmp.Or(failure, err))
		} else {
			r.fail(err)
		}
	})
}

// A subject is the tool, prompt or resource that a request is about.
type subject struct {
	// list is empty if the request has no subject.
	list mcp.List
	name rawjson.Value
	// path is where in the params the name belongs.
	path string
}

// prefixed reports whether the combined list puts the server's prefix on the name.
func (s subject) prefixed() bool { return s.list == mcp.Tools || s.list == mcp.Prompts }

func subjectOf(r *request) subject {
	switch r.Method {
	case mcp.CallTool:
		return subject{mcp.Tools, r.Params.Get("name"), "name"}
	case mcp.GetPrompt:
		return subject{mcp.Prompts, r.Params.Get("name"), "name"}
	case mcp.ReadResource, mcp.Subscribe, mcp.Unsubscribe:
		return subject{mcp.Resources, r.Params.Get("uri"), "uri"}
	case mcp.Complete:
		ref := r.Params.Get("ref")
		if ref.Get("type").Is("ref/prompt") {
			return subject{mcp.Prompts, ref.Get("name"), "ref.name"}
		}
		return subject{mcp.Resources, ref.Get("uri"), "ref.uri"}
	}
	return subject{}
}

func (s *Session) route(r *request) (*binding, routing.Route, error) {
	v := s.currentView()
	subject := subjectOf(r)
	list, name := subject.list, subject.name
	switch {
	case list == "":
		b, err := s.routeOther(r, v)
		return b, routing.Route{}, err
	case !name.IsString():
		return nil, routing.Route{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params.%s must be a string", subject.path)
	case list == mcp.Resources:
		if source, ok := v.table.FindResource(name.Text()); ok {
			return v.bindings[source], routing.Route{}, nil
		}
		missing := &jsonrpc.Error{Code: mcp.CodeResourceNotFound, Message: "Resource not found", Data: rawjson.Object("uri", name)}
		if r.client.IsModern() {
			missing.Code = jsonrpc.CodeInvalidParams
		}
		return nil, routing.Route{}, missing
	}
	route, ok := v.table.Find(list, name.Text())
	switch noun := strings.TrimSuffix(string(list), "s"); {
	case !ok:
		return nil, route, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Unknown %s: %.200s", noun, name.Text())
	case route.Withheld != nil:
		return nil, route, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the %s %q is withheld: %v", noun, name.Text(), route.Withheld)
	}
	return v.bindings[route.Source], route, nil
}

// routeOther sends a request about a task to the server that has it, and one
// that we do not know to the only server there is.
func (s *Session) routeOther(r *request, v *view) (*binding, error) {
	taskID := r.Params.Get("taskId")
	aboutTask := strings.HasPrefix(r.Method, "tasks/") && taskID.IsString()
	for _, b := range v.bindings {
		owner := b.share.Load().ownerOf(taskID.Text())
		if aboutTask && owner == s || s.Server != "" && (!aboutTask || owner == nil) {
			return b, nil
		}
	}
	if aboutTask {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Task not found")
	}
	return nil, errNoMethod(r.Method)
}

// whenPrepared calls then once the server's lists and the client's roots are
// known, and after the binding's earlier requests.
func (b *binding) whenPrepared(r *request, route routing.Route, then routed) {
	sh := b.share.Load()
	f := sh.fill()
	if f == nil && b.lane.idle() && !b.needsRoots() {
		then(r, b, route)
	} else {
		b.prepare(r, route, sh, f, then)
	}
}

func (b *binding) prepare(r *request, route routing.Route, sh *share, f *fill, then routed) {
	b.lane.push(func() {
		err := sh.awaitFill(b.session.life, f, true)
		if err == nil {
			err = b.awaitRoots(r)
		}
		if err == nil && b.session.Server != "" {
			_, route, err = b.session.route(r) // Its lists may be new.
		}
		switch {
		case err == nil:
			then(r, b, route)
		case errors.Is(err, errAskForRoots):
			r.requireRoots()
		default:
			r.fail(err)
		}
	})
}

var errAskForRoots = errors.New("the client's roots are needed first")

func (b *binding) awaitRoots(r *request) error {
	if r.client.IsModern() {
		if b.needsRoots() && mcp.TakesInput(r.Method) && r.client.Can("roots") {
			return errAskForRoots
		}
		return nil
	}
	// A cancelled request has no stream to ask on, and failing to ask would stick.
	for b.needsRoots() && r.isOpen() {
		select {
		case <-b.session.fetchRoots(r):
		case <-b.session.life.Done():
			return context.Cause(b.session.life)
		}
	}
	return nil
}

// checkParams compares a modern HTTP request's Mcp-Param headers with its arguments.
func (r *request) checkParams(route routing.Route) error {
	if r.header == nil {
		return nil
	}
	for _, p := range route.Params {
		if err := mcp.CheckHeader(p.Header, r.header.Values(p.Header), r.Params.Get("arguments").Get(p.Path...)); err != nil {
			return err
		}
	}
	return nil
}
