package gateway

import (
	"context"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// subscribe serves a legacy client's resources/subscribe and resources/unsubscribe.
func (s *Session) subscribe(r *request, t turns) {
	defer t.keep(nil)
	uri := r.Params().Get("uri").Text()
	_, err := s.reach(r, t, func(waiting context.Context, h *pool.Handle, _ routing.Route, _ *backend.Backend) error {
		if has := h.Member.Watches(uri); r.msg.Method == mcp.Subscribe && !has {
			return h.Member.Watch(waiting, uri)
		} else if r.msg.Method == mcp.Unsubscribe && has {
			h.Member.Unwatch(uri)
		}
		return nil
	})
	if err != nil {
		r.fail(err)
	} else {
		r.reply(rawjson.Value("{}"))
	}
}

// A listener is a modern client's subscriptions/listen. It starts a server only
// to watch a resource: the lists of a dormant one do not change.
type listener struct {
	request *request
	// filter and uris are what was agreed to.
	filter rawjson.Value
	uris   []string
}

func (s *Session) listen(r *request) {
	asked := r.Params().Get("notifications")
	if !asked.IsObject() {
		r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params.notifications must be an object"))
		return
	}
	l := &listener{request: r, filter: rawjson.Value("{}")}
	for _, list := range []mcp.List{mcp.Tools, mcp.Prompts, mcp.Resources} {
		if asked.Get(list.Filter()).IsTrue() {
			l.filter = l.filter.With(list.Filter(), rawjson.Value("true"))
		}
	}
	if asked.Get("resourceSubscriptions") == nil {
		l.open()
		return
	}
	go func() {
		watched := s.watchAll(r.ctx, asked.Get("resourceSubscriptions"))
		if l.uris = slices.Sorted(maps.Keys(watched)); len(l.uris) > 0 {
			l.filter = l.filter.With("resourceSubscriptions", rawjson.Strings(l.uris))
		}
		l.open()
		<-r.ctx.Done()
		for uri, m := range watched {
			m.Unwatch(uri)
		}
	}()
}

// watchAll subscribes to the resources that can be had.
func (s *Session) watchAll(ctx context.Context, uris rawjson.Value) map[string]*backend.Member {
	// What cannot be routed is left out of the acknowledgement.
	_ = s.await(ctx, prepare(s.currentView().handles, mcp.Templates, s.client.Server == ""))
	v, watched := s.currentView(), map[string]*backend.Member{}
	for uri := range uris.Elements() {
		source, ok := v.table.FindResource(uri.Text())
		if !ok || !uri.IsString() || watched[uri.Text()] != nil {
			continue
		}
		m, entry := v.handles[source].Member, v.table.Sources()[source].Entry
		if entry != nil && entry.Capabilities().Get("resources", "subscribe").IsTrue() && m.Watch(ctx, uri.Text()) == nil {
			watched[uri.Text()] = m
		}
	}
	return watched
}

// open acknowledges the listener and registers it in one step, so that no
// notification comes before the acknowledgement and none after it is missed.
func (l *listener) open() {
	r := l.request
	r.mu.Lock()
	if r.responder != nil {
		r.session.requests.addListener(l)
		r.responder.Send(l.tagged(jsonrpc.Notification(mcp.Acknowledged, rawjson.Object("notifications", l.filter))))
	}
	r.mu.Unlock()
	if r.session.life.Err() != nil {
		r.session.EndListeners()
	}
}

func (l *listener) tagged(msg jsonrpc.Message) []byte {
	return msg.Raw.Set(l.request.msg.ID, "params", mcp.Meta, mcp.MetaSubscription)
}

func (t *requests) addListener(l *listener) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listeners[l.request] = l
}

func (t *requests) allListeners() []*listener {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.listeners))
}

func (s *Session) tellListeners(msg jsonrpc.Message, wants func(*listener) bool) {
	for _, l := range s.requests.allListeners() {
		if wants(l) {
			l.request.Send(l.tagged(msg))
		}
	}
}

// ResourceUpdated implements [backend.Client].
func (s *Session) ResourceUpdated(msg jsonrpc.Message) {
	s.Notify(msg)
	s.tellListeners(msg, func(l *listener) bool { return backend.Covers(l.uris, msg) })
}

// EndListeners closes the session's subscription streams in the graceful way.
func (s *Session) EndListeners() {
	for _, l := range s.requests.allListeners() {
		l.request.reply(rawjson.Value(nil).Set(l.request.msg.ID, mcp.Meta, mcp.MetaSubscription))
		l.request.cancel(nil)
	}
}
