package gateway

import (
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// candidates returns the request's server, or all that it may turn out to be for.
func (s *Session) candidates(r *request) []*pool.Handle {
	if h, _, err := s.route(r); err == nil {
		return []*pool.Handle{h}
	}
	subject := routing.SubjectOf(r.msg)
	return slices.DeleteFunc(slices.Clone(s.currentView().handles), func(h *pool.Handle) bool {
		return s.client.Server != "" || subject.List == "" ||
			subject.Prefixed() && !routing.MayOffer(h.Backend().Server().Tools.Prefix, subject.Name.Text())
	})
}

// route finds the request's server in the lists as they are now.
func (s *Session) route(r *request) (*pool.Handle, routing.Route, error) {
	v, subject := s.currentView(), routing.SubjectOf(r.msg)
	if subject.List == "" {
		h, err := s.routeOther(r.msg, v)
		return h, routing.Route{}, err
	}
	route, err := v.table.Route(subject, r.hello.IsModern())
	if err != nil {
		return nil, route, err
	}
	return v.handles[route.Source], route, nil
}

// routeOther sends a request about a task to the server that has it, and one
// that we do not know to the only server there is.
func (s *Session) routeOther(msg jsonrpc.Message, v *view) (*pool.Handle, error) {
	aboutTask := mcp.AboutTask(msg.Method) && msg.Params.Get("taskId").IsString()
	for _, h := range v.handles {
		if aboutTask && h.Member.Continues(msg) != nil || s.client.Server != "" && (!aboutTask || !h.Member.IsForeign(msg)) {
			return h, nil
		}
	}
	if aboutTask {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Task not found")
	}
	return nil, errNoMethod(msg.Method)
}
