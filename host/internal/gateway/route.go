package gateway

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// candidates returns the request's server, or all that it may turn out to be for.
func (s *Session) candidates(r *request) []*pool.Handle {
	if h, _, err := s.route(r); err == nil {
		return []*pool.Handle{h}
	}
	subject := routing.SubjectOf(r.msg)
	return slices.DeleteFunc(slices.Clone(s.currentView().handles), func(h *pool.Handle) bool {
		return s.client.Server != "" ||
			subject.Prefixed() && !routing.MayOffer(h.Backend().Server().Tools.Prefix, subject.Name.Text())
	})
}

// route finds the request's server in the lists as they are now.
func (s *Session) route(r *request) (*pool.Handle, routing.Route, error) {
	return s.routeIn(s.currentView(), r)
}

func (s *Session) routeIn(v *view, r *request) (*pool.Handle, routing.Route, error) {
	subject := routing.SubjectOf(r.msg)
	if subject.List == "" {
		h, err := s.routeOther(r.msg, v)
		return h, routing.Route{}, err
	}
	var hint routing.Hint
	if s.client.Server == "" && subject.List == mcp.Resources {
		hint.Linked = s.links.Source(subject.Name.Text())
	} else if app := s.lastApp.Load(); app != nil {
		hint.App = *app
	}
	route, err := v.table.Route(subject, hint, r.hello.IsModern())
	if err != nil {
		return nil, route, err
	}
	return v.handles[route.Source], route, nil
}

// checkVisible holds a call that has waited for its server to the filters as they are
// now. It goes by the tool's own name, since a new prefix is to cost no call.
func (s *Session) checkVisible(r *request, h *pool.Handle, b *backend.Backend) error {
	v := s.view.Load()
	source := routing.Source{Server: &b.Server().Server, Entry: b.Entry(), Profile: v.profile}
	switch {
	case !slices.Contains(v.handles, h):
		return cmp.Or(context.Cause(s.life), errRemoved)
	case r.msg.Method == mcp.CallTool && source.Hides(r.ownName):
		return errHidden
	}
	return nil
}

// routeOther sends a request about a task to the server that has it, and any other
// to the only server that it can be for.
func (s *Session) routeOther(msg jsonrpc.Message, v *view) (*pool.Handle, error) {
	aboutTask := mcp.AboutTask(msg.Method) && msg.Params.Get("taskId").IsString()
	if i := slices.IndexFunc(v.handles, func(h *pool.Handle) bool { return aboutTask && h.Member.Continues(msg) != nil }); i >= 0 {
		return v.handles[i], nil
	}
	switch source, ok := v.table.FindMethod(msg.Method); {
	case ok && (!aboutTask || !v.handles[source].Member.IsForeign(msg)):
		return v.handles[source], nil
	case aboutTask:
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Task not found")
	}
	return nil, errNoMethod(msg.Method)
}

// remember notes what an answer says about where later requests belong.
func (s *Session) remember(r *request, route routing.Route, b *backend.Backend, result rawjson.Value) {
	if v, label := s.recentView(), b.Server().Label; len(v.handles) > 1 {
		s.links.Note(result, label)
		if v.table.IsApp(routing.SubjectOf(r.msg), route) {
			s.lastApp.Store(&label)
		}
	}
}
