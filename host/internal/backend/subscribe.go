package backend

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// maxSubscriptions is how many resources of one server a client may watch.
const maxSubscriptions = 10_000

// Watch adds a subscriber to a resource, starting the server if need be.
func (m *Member) Watch(ctx context.Context, uri string) error {
	b := m.Backend()
	defer b.Instance.Hold(b.Server().ConnectTimeout)()
	if err := b.Wake(ctx); err != nil {
		return err
	}
	if m.count(uri, +1) > maxSubscriptions {
		m.count(uri, -1)
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "a client may watch at most %d resources of a server", maxSubscriptions)
	}
	err := m.Backend().renew([]string{uri})
	if err != nil {
		m.Unwatch(uri)
	}
	return err
}

// Unwatch undoes one [Member.Watch].
func (m *Member) Unwatch(uri string) {
	m.count(uri, -1)
	_ = m.Backend().renew([]string{uri}) // Its updates are dropped either way.
}

// Watches reports whether the client has subscribed to exactly this resource.
func (m *Member) Watches(uri string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.watched[uri] > 0
}

func (m *Member) count(uri string, change int) (resources int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watched[uri] += change; m.watched[uri] <= 0 {
		delete(m.watched, uri)
	}
	return len(m.watched)
}

func (m *Member) watchesAny() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.watched) > 0
}

func (b *Backend) renewLater(uris []string) {
	if len(uris) > 0 {
		go func() { _ = b.renew(uris) }() // Nobody waits to hear of a refusal.
	}
}

// renew brings the server in line with its members' wishes for these resources.
func (b *Backend) renew(uris []string) error {
	b.renewing.Lock()
	defer b.renewing.Unlock()
	b.Instance.SetSubscribed(slices.ContainsFunc(b.currentMembers(), (*Member).watchesAny))
	if c := b.offered.connection(); c != nil && c.subscribed {
		return c.peer.Subscribe(c.peer.Context(), uris, b.isWatched)
	}
	return nil
}

// resubscribe gives a new start all that the members watch.
func (c *connection) resubscribe(ctx context.Context) {
	b := c.backend
	b.renewing.Lock()
	defer b.renewing.Unlock()
	var uris []string
	for _, m := range b.currentMembers() {
		uris = append(uris, m.watchedURIs()...)
	}
	c.subscribed = true
	_ = c.peer.Subscribe(ctx, uris, b.isWatched) // Its subscribers were answered long ago.
}

func (b *Backend) isWatched(uri string) bool {
	return slices.ContainsFunc(b.currentMembers(), func(m *Member) bool { return m.Watches(uri) })
}

func (c *connection) resourceUpdated(msg jsonrpc.Message) {
	if msg.Params.Get(mcp.Meta, mcp.MetaSubscription) != nil {
		msg = msg.WithParams(msg.Params.Delete(mcp.Meta, mcp.MetaSubscription))
	}
	for _, m := range c.backend.currentMembers() {
		if c.spec.Server.Scope == config.ScopeSession || Covers(m.watchedURIs(), msg) {
			m.Client.ResourceUpdated(msg)
		}
	}
}

// Covers reports whether an update is of one of the resources, or of a part of one.
func Covers(subscribed []string, update jsonrpc.Message) bool {
	uri := update.Params.Get("uri").Text()
	return slices.ContainsFunc(subscribed, func(whole string) bool {
		part, ok := strings.CutPrefix(uri, strings.TrimSuffix(whole, "/"))
		return ok && (part == "" || strings.ContainsAny(part[:1], "/#?"))
	})
}
