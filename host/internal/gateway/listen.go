package gateway

import (
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A listener is a modern client's subscriptions/listen. It starts a server only
// to watch a resource: the lists of a dormant one do not change.
type listener struct {
	request *request
	// filter and uris are what was agreed to.
	filter rawjson.Value
	uris   []string
}

func (s *Session) listen(r *request) {
	asked := r.Params.Get("notifications")
	if !asked.IsObject() {
		r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params.notifications must be an object"))
		return
	}
	inlineIf(asked.Get("resourceSubscriptions") == nil, func() {
		l := &listener{request: r, filter: rawjson.Value("{}")}
		for _, list := range []mcp.List{mcp.Tools, mcp.Prompts, mcp.Resources} {
			if asked.Get(list.Filter()).IsTrue() {
				l.filter = l.filter.With(list.Filter(), rawjson.Value("true"))
			}
		}
		watched := s.watchAll(asked.Get("resourceSubscriptions"))
		l.uris = slices.Sorted(maps.Keys(watched))
		if len(l.uris) > 0 {
			l.filter = l.filter.With("resourceSubscriptions", rawjson.Strings(l.uris))
		}
		end := func(rawjson.Value) {
			s.mu.Lock()
			delete(s.listeners, l)
			s.mu.Unlock()
			for uri, b := range watched {
				b.subscribing.push(func() { b.unwatch(uri) })
			}
		}

		l.open()
		if !r.onCancel(end) {
			end(nil)
		}
	})
}

// open acknowledges the listener and registers it in one step, so that no
// notification comes before the acknowledgement and none after it is missed.
func (l *listener) open() {
	r := l.request
	r.mu.Lock()
	defer r.mu.Unlock()
	r.session.mu.Lock()
	r.session.listeners[l] = struct{}{}
	r.session.mu.Unlock()
	if r.responder != nil {
		r.responder.Send(l.tagged(jsonrpc.Notification(mcp.Acknowledged, rawjson.Object("notifications", l.filter))))
	}
}

// watchAll subscribes to the resources that can be had, and returns their bindings.
func (s *Session) watchAll(uris rawjson.Value) map[string]*binding {
	watched := map[string]*binding{}
	if uris == nil {
		return watched
	}
	wait, _ := s.prepareLists(s.currentView().bindings, mcp.Templates, s.Server == "")
	_ = wait() // What cannot be routed is left out of the acknowledgement.
	v := s.currentView()
	for uri := range uris.Elements() {
		source, ok := v.table.FindResource(uri.Text())
		if !ok || !uri.IsString() || watched[uri.Text()] != nil {
			continue
		}
		b := v.bindings[source]
		entry := b.share.Load().currentEntry()
		if entry != nil && entry.Capabilities().Get("resources", "subscribe").IsTrue() && b.watch(uri.Text()) == nil {
			watched[uri.Text()] = b
		}
	}
	return watched
}

func (l *listener) tagged(msg jsonrpc.Message) []byte {
	return msg.Raw.Set(l.request.id, "params", mcp.Meta, mcp.MetaSubscription)
}

func (l *listener) notify(msg jsonrpc.Message) { l.request.send(l.tagged(msg)) }

func (s *Session) currentListeners() []*listener {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.listeners))
}

// EndListeners closes the session's subscription streams in the graceful way.
func (s *Session) EndListeners() {
	for _, l := range s.currentListeners() {
		r := l.request
		result := modernResult(mcp.Listen, rawjson.Value(nil).Set(r.id, mcp.Meta, mcp.MetaSubscription), s.serverInfo())
		r.end(jsonrpc.Response(r.id, result).Raw, nil)
	}
}
