package backend

import (
	"context"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// maxSubscriptions is how many resources of one server a client may watch.
const maxSubscriptions = 10_000

// Watch adds a subscriber to a topic, starting the server if need be.
func (m *Member) Watch(ctx context.Context, topic mcp.Topic) error {
	b := m.Backend()
	defer b.Instance.Hold(b.Server().ConnectTimeout)()
	if err := b.Wake(ctx); err != nil {
		return err
	}
	if m.count(topic, +1) > maxSubscriptions {
		m.count(topic, -1)
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "a client may watch at most %d resources of a server", maxSubscriptions)
	}
	err := m.Backend().renew([]mcp.Topic{topic})
	if err != nil {
		m.Unwatch(topic)
	}
	return err
}

// Unwatch undoes one [Member.Watch].
func (m *Member) Unwatch(topic mcp.Topic) {
	m.count(topic, -1)
	_ = m.Backend().renew([]mcp.Topic{topic}) // Its updates are dropped either way.
}

// Watches reports whether the client has subscribed to exactly this topic.
func (m *Member) Watches(topic mcp.Topic) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.watched[topic] > 0
}

func (m *Member) count(topic mcp.Topic, change int) (topics int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watched[topic] += change; m.watched[topic] <= 0 {
		delete(m.watched, topic)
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
		go func() { _ = b.renew(topics) }() // Nobody waits to hear of a refusal.
	}
}

// renew brings the server in line with its members' wishes for these topics.
func (b *Backend) renew(topics []mcp.Topic) error {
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
	_ = c.peer.Subscribe(ctx, topics, b.isWatched) // Its subscribers were answered long ago.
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
