package gateway

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxSubscriptions is how many resources of one server a session may watch.
const maxSubscriptions = 10_000

// subscribe serves a legacy client's resources/subscribe and resources/unsubscribe.
func (s *Session) subscribe(r *request) {
	uri := r.Params.Get("uri").Text()
	s.withRoute(r, func(r *request, b *binding, _ routing.Route) {
		b.subscribing.push(func() {
			var err error
			if has := slices.Contains(b.subscribedURIs(), uri); r.Method == mcp.Subscribe && !has {
				err = b.watch(uri)
			} else if r.Method == mcp.Unsubscribe && has {
				b.unwatch(uri)
			}
			if err != nil {
				r.fail(err)
			} else {
				r.reply(rawjson.Value("{}"))
			}
		})
	})
}

// watch adds a subscriber to a resource, starting the server if need be.
func (b *binding) watch(uri string) error {
	sh := b.share.Load()
	defer sh.instance.Hold(sh.server.ConnectTimeout)()
	if err := sh.instance.Wake(b.session.life); err != nil {
		return sh.blame(err)
	}
	if b.count(uri, +1) > maxSubscriptions {
		b.count(uri, -1)
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "a client may watch at most %d resources of a server", maxSubscriptions)
	}
	err := sh.renewSubscriptions()[uri]
	if err != nil {
		b.unwatch(uri)
	}
	return err
}

func (b *binding) unwatch(uri string) {
	b.count(uri, -1)
	b.share.Load().renewSubscriptions()
}

func (b *binding) count(uri string, change int) (resources int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.subscriptions == nil {
		b.subscriptions = map[string]int{}
	}
	b.subscriptions[uri] += change
	if b.subscriptions[uri] <= 0 {
		delete(b.subscriptions, uri)
	}
	return len(b.subscriptions)
}

func (b *binding) subscribedURIs() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.subscriptions))
}

func (b *binding) resourceUpdated(msg jsonrpc.Message) {
	uri := msg.Params.Get("uri").Text()
	// An update may be of a part of the resource that was subscribed to.
	covers := func(subscribed string) bool {
		part, ok := strings.CutPrefix(uri, strings.TrimSuffix(subscribed, "/"))
		return ok && (part == "" || strings.ContainsAny(part[:1], "/#?"))
	}
	if b.server.Load().Scope != config.ScopeSession && !slices.ContainsFunc(b.subscribedURIs(), covers) {
		return
	}
	if msg.Params.Get(mcp.Meta, mcp.MetaSubscription) != nil {
		msg = msg.WithParams(msg.Params.Delete(mcp.Meta, mcp.MetaSubscription))
	}
	b.session.push(msg.Raw)
	for _, l := range b.session.currentListeners() {
		if slices.ContainsFunc(l.uris, covers) {
			l.notify(msg)
		}
	}
}
