package backend

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/host/internal/workload"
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

	// altered says that the server has reported a change since its first call.
	altered atomic.Bool
	// fresh is what it offered before any call could change that.
	fresh atomic.Pointer[catalog.Entry]
	// fetched are the lists in that which this start gave. The lister alone uses it.
	fetched map[mcp.List]bool
	// held counts the questions that wait until it is clear whose they are.
	held atomic.Int32

	otherEra otherEra
	workload workload.Load[*Member, Caller]
	tasks    tasks
}

func (b *Backend) newConnection() supervise.Server {
	spec := b.Spec()
	start := spec.Launch()
	start.Instance = b.ID
	return &connection{backend: b, spec: spec, process: b.options.Starter(start), fetched: map[mcp.List]bool{}}
}

// Start implements [supervise.Server].
func (c *connection) Start(ctx context.Context) (_ *upstream.Peer, err error) {
	log := c.process.Log()
	defer func() { err = c.conclude(ctx, err) }()
	if c.conn, err = c.process.Start(ctx); err != nil {
		return nil, log.Quote(err)
	}
	c.peer = upstream.New(c.conn, upstream.Options{Remote: c.spec.Server.Schema.Remote, Handler: c, Log: log, Explain: log.Quote})
	c.lister = upstream.NewLister(c.peer, c.spec.Server.ConnectTimeout, c.publishLists)
	c.backend.offered.setConnection(c)
	go c.peer.Read()
	if err = c.open(ctx); err != nil && c.peer.Context().Err() == nil && !errors.Is(err, supervise.ErrStopped) {
		err = log.Quote(err)
	}
	return c.peer, err
}

func (c *connection) open(ctx context.Context) error {
	b := c.backend
	known := b.Entry()
	seen := c.spec.Record.Traits().Version != 0
	identity, err := c.handshake(ctx, known)
	if err != nil {
		return err
	}
	declared := c.spec.Record.Traits().Extensions
	b.learn(func(t *catalog.Traits) {
		t.Extensions = nil
		for _, path := range mcp.Extensions(identity.Get("capabilities"), false) {
			t.Extensions = append(t.Extensions, path[1])
		}
	})
	if !slices.Equal(declared, c.spec.Record.Traits().Extensions) {
		b.RefitMembers()
	}
	fresh := &catalog.Entry{Revision: c.peer.Revision(), Identity: identity}
	if known != nil {
		fresh.Lists = known.Lists
	}
	c.fresh.Store(b.publish(func(*catalog.Entry) *catalog.Entry { return fresh }))
	asksForRoots := c.spec.OffersRoots() && !c.peer.IsModern() && (c.spec.AsksForRoots() || !seen || !known.Complete())
	if asksForRoots {
		b.Instance.Pause(rootsRequestPatience)
	}
	// Listen before listing, so that no change falls between the two.
	c.resubscribe(ctx)

	// The waking call may go ahead of the lists, which some servers take a while to
	// make. But a remote server's tools decide our headers, a pinned one's whether the
	// call may go, and the wait for lists is a server's time to ask for roots.
	if known.Complete() && known.Revision == c.peer.Revision() && !c.peer.Remote && !asksForRoots && !b.Server().Tools.Pin {
		c.lister.MarkStale(mcp.Lists(), false)
	} else if err := c.lister.Fetch(ctx, mcp.Lists(), nil); err != nil {
		return err
	}
	time.AfterFunc(headStart, c.lister.Run)
	for _, m := range b.currentMembers() {
		c.raiseLevel(ctx, m.Client.Hello().Level)
	}
	return nil
}

// publishLists takes the lists that were fetched. One that failed stays as it was.
// The catalogue gets only what the next start would offer too.
func (c *connection) publishLists(lists map[mcp.List]catalog.List, reported []mcp.List) {
	entry := c.backend.publish(func(old *catalog.Entry) *catalog.Entry { return old.With(lists) }, reported...)
	called := c.workload.Latest() > 0
	maps.DeleteFunc(lists, func(kind mcp.List, _ catalog.List) bool { return called && (c.fetched[kind] || c.altered.Load()) })
	for kind := range lists {
		c.fetched[kind] = true
	}
	fresh := c.fresh.Load().With(lists)
	if fresh.Same(entry) {
		fresh = entry
	}
	c.fresh.Store(fresh)
	// Without its tools, nothing would call the server, and so correct the entry.
	if _, known := fresh.Lists[mcp.Tools]; known && len(lists) > 0 {
		if err := c.spec.Save(fresh); err != nil {
			c.backend.logger.Warn("could not write the catalogue", "error", err)
		}
	}
}

// Measure implements [supervise.Server].
func (c *connection) Measure(limit uint64) uint64 { return c.process.Measure(limit) }

// Stop implements [supervise.Server].
func (c *connection) Stop(reason string) error {
	defer c.backend.offered.setConnection(nil)
	c.tasks.drop()
	if fresh := c.fresh.Load(); fresh.Listed() && c.altered.Load() && reason != shared.ReasonShutdown {
		c.backend.publish(func(*catalog.Entry) *catalog.Entry { return fresh })
	}
	c.backend.lastSandbox.Store(c.process.Sandbox())
	return c.process.Stop(reason)
}

// RaiseLevel gives a running legacy server the level, if it is more verbose than
// any so far. Each client is then sent what it wants of that.
func (b *Backend) RaiseLevel(level mcp.Level) {
	if c := b.running(); c != nil {
		c.raiseLevel(c.peer.Context(), level)
	}
}

func (c *connection) raiseLevel(ctx context.Context, level mcp.Level) {
	if !c.peer.IsModern() {
		c.peer.RaiseLevel(ctx, level)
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
