package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// headStart lets the waking call reach the server before the lists are asked for.
const headStart = time.Millisecond

// A link is one start of a share's server. It is the [supervise.Server], and
// the [upstream.Handler] for what the server sends unasked.
type link struct {
	*share
	process *launch.Process

	// These are guarded by share.mu.
	peer *upstream.Peer
	// stale are the lists to fetch again; refreshing is true while that goes on.
	stale      map[mcp.List]bool
	refreshing bool
	// reported are those of the stale lists that the server says have changed.
	reported []mcp.List
	// lacksTools says that the server refused to list its tools, and none are known.
	lacksTools bool
	// level is the log level that the server was last given.
	level mcp.Level
	// deniedRoots says that the server asked for roots before they were known.
	deniedRoots    bool
	onAcknowledged func()

	// setting is held while the server's log level or subscriptions are changed,
	// so that changes reach it in order. It guards the two fields below.
	setting    sync.Mutex
	subscribed map[string]bool
	listening  *upstream.Call
}

func (sh *share) newLink() supervise.Server {
	return &link{
		share: sh, process: sh.gateway.Launcher.New(sh.launchSpec()),
		stale: map[mcp.List]bool{}, refreshing: true, subscribed: map[string]bool{},
	}
}

// Start implements [supervise.Server].
func (l *link) Start(ctx context.Context) (*upstream.Peer, error) {
	log := l.process.Log()
	conn, err := l.process.Start(ctx)
	if err != nil {
		return nil, log.Quote(err)
	}
	peer := upstream.New(conn, upstream.Options{
		Remote: l.server.Schema.Remote, Timeout: l.server.Timeout, Handler: l, Log: log, Explain: log.Quote,
	})
	l.mu.Lock()
	l.peer, l.link = peer, l
	l.mu.Unlock()

	if err = l.open(ctx); err != nil && peer.Context().Err() == nil {
		err = log.Quote(err)
	}
	return peer, err
}

func (l *link) open(ctx context.Context) error {
	known := l.currentEntry()
	identity, err := l.peer.Handshake(ctx, l.offer, l.eras()...)
	if err != nil {
		l.doubtEra()
		return err
	}
	l.publish(func(old *catalog.Entry) *catalog.Entry {
		entry := &catalog.Entry{Revision: l.peer.Revision(), Identity: identity}
		if old != nil {
			entry.Lists = old.Lists
		}
		return entry
	})
	l.expectRootsRequest()
	// Listen before listing, so that no change falls between the two.
	l.syncSubscriptions(ctx)
	if l.canServeBeforeListing(known) {
		l.markStale(mcp.Lists()...)
		time.AfterFunc(headStart, l.refresh)
	} else {
		if err := l.fetch(ctx, mcp.Lists()); err != nil {
			return err
		}
		go l.refresh()
	}
	for _, b := range l.currentMembers() {
		l.raiseLevel(ctx, b.session.currentHello().Level)
	}
	return nil
}

// canServeBeforeListing reports whether the call that woke the server may go
// ahead of its lists, which some servers take a while to make. A remote server's
// tools decide our headers, and the wait for lists is a server's time to ask for roots.
func (l *link) canServeBeforeListing(known *catalog.Entry) bool {
	return known.Listed() && known.Revision == l.peer.Revision() && !l.server.Schema.Remote && !l.offersRoots
}

// eras orders the ways to open. Some stdio servers exit or fall silent when
// server/discover comes first, and some HTTP servers keep a session for
// every initialize; an era that worked before goes ahead of both rules.
func (l *link) eras() []upstream.Era {
	modernFirst := l.server.Schema.Remote
	if entry := l.currentEntry(); entry != nil {
		modernFirst = entry.IsModern() && !entry.Doubted
	}
	switch {
	case l.server.Protocol == config.ProtocolLegacy:
		return []upstream.Era{upstream.Legacy}
	case l.server.Protocol == config.ProtocolModern:
		return []upstream.Era{upstream.Modern}
	case modernFirst:
		return []upstream.Era{upstream.Modern, upstream.Legacy}
	}
	return []upstream.Era{upstream.Legacy, upstream.Modern}
}

// doubtEra notes that a stdio server that was modern may since have become one
// that server/discover kills. The note goes to disk: this host may not try again.
func (l *link) doubtEra() {
	if entry := l.currentEntry(); !l.server.Schema.Remote && entry.IsModern() && !entry.Doubted {
		doubted := *entry
		doubted.Doubted = true
		l.publish(func(*catalog.Entry) *catalog.Entry { return &doubted })
		if doubted.Listed() {
			l.save(&doubted)
		}
	}
}

// Measure implements [supervise.Server].
func (l *link) Measure(limit uint64) uint64 { return l.process.Measure(limit) }

// Stop implements [supervise.Server].
func (l *link) Stop(reason string) error {
	l.mu.Lock()
	peer := l.peer
	l.link = nil
	l.announce()
	l.mu.Unlock()
	l.dropTasks()
	for _, b := range l.currentMembers() {
		b.session.withdrawAsks(func(a *ask) bool { return peer != nil && a.peer == peer }, nil)
	}
	return l.process.Stop(reason)
}
