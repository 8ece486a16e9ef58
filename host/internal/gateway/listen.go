package gateway

import (
	"context"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// subscribe serves a legacy client's resources/subscribe and resources/unsubscribe.
func (s *Session) subscribe(r *request, t turns) {
	defer t.keep(nil)
	topic := mcp.Topic{Kind: mcp.ResourceTopic, Name: r.Params().Get("uri").Text()}
	_, err := s.reach(r, t, func(waiting context.Context, to *destination) error {
		h := to.handle
		if has := h.Member.Watches(topic); r.msg.Method == mcp.Subscribe && !has {
			_, err := h.Member.Watch(waiting, topic)
			return err
		} else if r.msg.Method == mcp.Unsubscribe && has {
			h.Member.Unwatch(topic)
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
	// filter and topics are what was agreed to.
	filter rawjson.Value
	topics []mcp.Topic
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
	if asked.Get(mcp.ResourceTopic) == nil && asked.Get(mcp.TaskTopic) == nil {
		l.open()
		return
	}
	go func() {
		watched := s.watchAll(r.ctx, asked)
		l.topics = slices.Concat(slices.Collect(maps.Values(watched))...)
		l.filter = mcp.WithTopics(l.filter, l.topics)
		l.open()
		<-r.ctx.Done()
		for m, topics := range watched {
			m.Unwatch(topics...)
		}
	}()
}

// watchAll subscribes to those of a filter's topics that can be had. The others are
// left out of the acknowledgement.
func (s *Session) watchAll(ctx context.Context, filter rawjson.Value) map[*backend.Member][]mcp.Topic {
	_, _ = s.await(ctx, prepare(s.currentView().handles, mcp.Templates, s.client.Server == ""))
	watched, seen := map[*backend.Member][]mcp.Topic{}, map[mcp.Topic]bool{}
	for kind, like := range map[string]struct{ method, param string }{mcp.ResourceTopic: {mcp.Subscribe, "uri"}, mcp.TaskTopic: {"tasks/get", "taskId"}} {
		for name := range filter.Get(kind).Elements() {
			topic := mcp.Topic{Kind: kind, Name: name.Text()}
			h, _, err := s.route(&request{msg: jsonrpc.Notification(like.method, rawjson.Object(like.param, name))})
			if err != nil || seen[topic] {
				continue
			}
			entry := h.Backend().Entry()
			offered := entry != nil && (kind == mcp.TaskTopic && entry.IsModern() || kind == mcp.ResourceTopic && entry.Capabilities().Get("resources", "subscribe").IsTrue())
			if seen[topic] = true; offered {
				watched[h.Member] = append(watched[h.Member], topic)
			}
		}
	}
	for m, topics := range watched {
		watched[m], _ = m.Watch(ctx, topics...)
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

// Updated implements [backend.Client].
func (s *Session) Updated(topic mcp.Topic, msg jsonrpc.Message) {
	if topic.Kind == mcp.ResourceTopic {
		s.Notify(msg)
	}
	s.tellListeners(msg, func(l *listener) bool { return topic.Within(l.topics) })
}

// EndListeners closes the session's subscription streams in the graceful way.
func (s *Session) EndListeners() {
	for _, l := range s.requests.allListeners() {
		l.request.reply(rawjson.Value(nil).Set(l.request.msg.ID, mcp.Meta, mcp.MetaSubscription))
		l.request.cancel(nil)
	}
}
