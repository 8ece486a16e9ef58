package backend

import (
	"context"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// headStart lets the waking call reach the server before the lists are asked for.
const headStart = time.Millisecond

// A connection is one start of a backend's server. It is the [supervise.Server],
// and the [upstream.Handler] for what the server sends unasked.
type connection struct {
	backend *Backend
	// spec is the one that it was started with.
	spec    *resolve.Spec
	process Process
	// These are set before anything is read.
	conn   shared.Conn
	peer   *upstream.Peer
	lister *upstream.Lister
	// subscribed says that it has been given the subscriptions. backend.renewing guards it.
	subscribed bool

	workload workload
	tasks    tasks
}

func (b *Backend) newConnection() supervise.Server {
	spec := b.Spec()
	return &connection{backend: b, spec: spec, process: b.options.Starter(spec.Launch())}
}

// Start implements [supervise.Server].
func (c *connection) Start(ctx context.Context) (*upstream.Peer, error) {
	log := c.process.Log()
	var err error
	if c.conn, err = c.process.Start(ctx); err != nil {
		return nil, log.Quote(err)
	}
	c.peer = upstream.New(c.conn, upstream.Options{Remote: c.spec.Server.Schema.Remote, Handler: c, Log: log, Explain: log.Quote})
	c.lister = upstream.NewLister(c.peer, c.spec.Server.ConnectTimeout, c.backend.publishLists)
	c.backend.offered.setConnection(c)
	go c.peer.Read()
	if err = c.open(ctx); err != nil && c.peer.Context().Err() == nil {
		err = log.Quote(err)
	}
	return c.peer, err
}

func (c *connection) open(ctx context.Context) error {
	b := c.backend
	known := b.Entry()
	identity, err := c.peer.Handshake(ctx, c.spec.Offer, c.eras(known)...)
	if err != nil {
		c.doubtEra(known)
		return err
	}
	b.publish(func(old *catalog.Entry) *catalog.Entry {
		entry := &catalog.Entry{Revision: c.peer.Revision(), Identity: identity}
		if old != nil {
			entry.Lists = old.Lists
		}
		return entry
	})
	asksForRoots := c.spec.OffersRoots() && !c.peer.IsModern()
	if asksForRoots {
		b.Instance.Pause(rootsRequestPatience)
	}
	// Listen before listing, so that no change falls between the two.
	c.resubscribe(ctx)

	// The waking call may go ahead of the lists, which some servers take a while to
	// make. But a remote server's tools decide our headers, and the wait for lists is
	// a server's time to ask for roots.
	if known.Complete() && known.Revision == c.peer.Revision() && !c.peer.Remote && !asksForRoots {
		c.lister.MarkStale(mcp.Lists(), false)
	} else if err := c.lister.Fetch(ctx, mcp.Lists(), nil); err != nil {
		return err
	}
	time.AfterFunc(headStart, c.lister.Run)
	for _, m := range b.currentMembers() {
		c.peer.RaiseLevel(ctx, m.Client.Hello().Level)
	}
	return nil
}

// eras orders the ways to open. Some stdio servers exit or fall silent when
// server/discover comes first, and some HTTP servers keep a session for
// every initialize; an era that worked before goes ahead of both rules.
func (c *connection) eras(known *catalog.Entry) []upstream.Era {
	switch protocol := c.spec.Server.Protocol; {
	case protocol == config.ProtocolLegacy:
		return []upstream.Era{upstream.Legacy}
	case protocol == config.ProtocolModern:
		return []upstream.Era{upstream.Modern}
	case known == nil && c.peer.Remote, known.IsModern() && !known.Doubted:
		return []upstream.Era{upstream.Modern, upstream.Legacy}
	}
	return []upstream.Era{upstream.Legacy, upstream.Modern}
}

// doubtEra notes that a stdio server that was modern may since have become one
// that server/discover kills. The note goes to disk: this host may not try again.
func (c *connection) doubtEra(known *catalog.Entry) {
	if !c.peer.Remote && known.IsModern() && !known.Doubted {
		doubted := *known
		doubted.Doubted = true
		c.backend.publish(func(*catalog.Entry) *catalog.Entry { return &doubted })
		if doubted.Listed() {
			c.backend.save(&doubted)
		}
	}
}

// Measure implements [supervise.Server].
func (c *connection) Measure(limit uint64) uint64 { return c.process.Measure(limit) }

// Stop implements [supervise.Server].
func (c *connection) Stop(reason string) error {
	defer c.backend.offered.setConnection(nil)
	c.tasks.drop()
	return c.process.Stop(reason)
}

// RaiseLevel gives a running legacy server the level, if it is more verbose than
// any so far. Each client is then sent what it wants of that.
func (b *Backend) RaiseLevel(level mcp.Level) {
	if c := b.running(); c != nil {
		c.peer.RaiseLevel(c.peer.Context(), level)
	}
}

// setMaxMessageSize reports false if the plugin holds the limit, and cannot be told.
func (c *connection) setMaxMessageSize(limit int) bool {
	conn, ok := c.conn.(interface{ SetMaxMessageSize(int) bool })
	return ok && conn.SetMaxMessageSize(limit)
}

// Post sends a client's notification to the server, if that is running.
func (b *Backend) Post(msg jsonrpc.Message) {
	if c := b.running(); c != nil {
		c.peer.Post(msg)
	}
}
