package backend

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// maxSubscriptions is how many resources of one server a client may watch.
const maxSubscriptions = 10_000

// Watch adds a subscriber to each topic, starting the server if need be, and returns
// those that it has been added to, and why not to the last of the others.
func (m *Member) Watch(ctx context.Context, topics ...mcp.Topic) (watched []mcp.Topic, refusal error) {
	b := m.Backend()
	defer b.Instance.Hold(b.Server().ConnectTimeout)()
	if err := b.Wake(ctx); err != nil {
		return nil, err
	}
	if m.count(topics, +1) > maxSubscriptions {
		m.count(topics, -1)
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "a client may watch at most %d resources of a server", maxSubscriptions)
	}
	refusals := m.Backend().renew(topics)
	m.Unwatch(slices.Collect(maps.Keys(refusals))...)
	for _, topic := range topics {
		if refusal = cmp.Or(refusals[topic], refusal); refusals[topic] == nil {
			watched = append(watched, topic)
		}
	}
	return watched, refusal
}

// Unwatch undoes a [Member.Watch].
func (m *Member) Unwatch(topics ...mcp.Topic) {
	if len(topics) > 0 {
		m.count(topics, -1)
		m.Backend().renew(topics)
	}
}

// Watches reports whether the client has subscribed to exactly this topic.
func (m *Member) Watches(topic mcp.Topic) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.watched[topic] > 0
}

func (m *Member) count(topics []mcp.Topic, change int) (watched int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, topic := range topics {
		if m.watched[topic] += change; m.watched[topic] <= 0 {
			delete(m.watched, topic)
		}
	}
	return len(m.watched)
}

func (m *Member) watchesAny() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.watched) > 0
}

func (b *Backend) renewLater(topics []mcp.Topic) {
	if len(topics) > 0 {
		go b.renew(topics)
	}
}

// renew brings the server in line with its members' wishes for these topics.
func (b *Backend) renew(topics []mcp.Topic) (refusals map[mcp.Topic]error) {
	b.renewing.Lock()
	defer b.renewing.Unlock()
	b.Instance.SetSubscribed(slices.ContainsFunc(b.currentMembers(), (*Member).watchesAny))
	if c := b.offered.connection(); c != nil && c.subscribed {
		return c.peer.Subscribe(c.peer.Context(), topics, b.isWatched)
	}
	return nil
}

// resubscribe gives a new start all that the members watch.
func (c *connection) resubscribe(ctx context.Context) {
	b := c.backend
	b.renewing.Lock()
	defer b.renewing.Unlock()
	var topics []mcp.Topic
	for _, m := range b.currentMembers() {
		topics = append(topics, m.topics()...)
	}
	c.subscribed = true
	c.peer.Subscribe(ctx, topics, b.isWatched)
}

func (b *Backend) isWatched(topic mcp.Topic) bool {
	return slices.ContainsFunc(b.currentMembers(), func(m *Member) bool { return m.Watches(topic) })
}

func (c *connection) updated(topic mcp.Topic, msg jsonrpc.Message) {
	if msg.Params.Get(mcp.Meta, mcp.MetaSubscription) != nil {
		msg = msg.WithParams(msg.Params.Delete(mcp.Meta, mcp.MetaSubscription))
	}
	for _, m := range c.backend.currentMembers() {
		if c.spec.Server.Scope == config.ScopeSession || topic.Within(m.topics()) {
			m.Client.Updated(topic, msg)
		}
	}
}
