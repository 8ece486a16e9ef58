package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// A share is one instance of a server, with all that outlasts its restarts.
type share struct {
	*target
	gateway  *Gateway
	instance *supervise.Instance
	logger   hclog.Logger
	created  time.Time

	// These are guarded by gateway.mu.
	key    shareKey
	linger *time.Timer

	// renewing is held while the members' subscriptions are added up and applied.
	renewing sync.Mutex

	mu      sync.Mutex
	members set[*binding]
	// entry is nil until something is known of the server.
	entry *catalog.Entry
	// changed is closed, and replaced, whenever there is news for a waiter.
	changed chan struct{}
	filling *fill
	// link is the current start; nil while there is none.
	link *link
	// roots is the members' answer to roots/list; Raw is nil until it is known.
	roots jsonrpc.Message
	tasks map[string]*task
	// problems are what routing has found wrong with its lists.
	problems []string
	// inputHolds keep the server up while modern clients gather its input.
	inputHolds []func()
}

func newShare(g *Gateway, t *target, key shareKey) *share {
	server := t.server
	sh := &share{
		target: t, gateway: g, key: key, created: time.Now(), logger: g.Logger.With("server", server.Label),
		changed: make(chan struct{}), tasks: map[string]*task{},
	}
	if t.err == nil {
		sh.entry = g.catalog.Load(sh.catalogKey())
	}
	sh.instance = supervise.New(supervise.Config{
		Name: server.Label, NewServer: sh.newLink, BeforeStart: sh.awaitPredecessors, Policies: g.Policies, Logger: sh.logger, Observer: g.Observer,
		Limits: shared.Limits{
			IdleTimeout: server.Lifecycle.IdleTimeout, MaxLifetime: server.Lifecycle.MaxLifetime,
			MaxMemory: server.Lifecycle.MaxMemory, CallTimeout: server.Timeout,
		},
		ConnectTimeout: server.ConnectTimeout, Keepalive: keepalive(server), MaxCalls: server.MaxConcurrentCalls, Eager: server.Eager,
	})
	if server.Eager && t.err == nil && g.life.Err() == nil {
		sh.instance.Start()
	}
	return sh
}

func keepalive(server *Server) time.Duration {
	if server.KeepaliveInterval < 0 || server.KeepaliveInterval == 0 && !server.Schema.Remote {
		return 0
	}
	return max(cmp.Or(server.KeepaliveInterval, config.DefaultKeepalive), config.MinKeepalive)
}

// blame names the server in an error for a client.
func (sh *share) blame(err error) error { return fmt.Errorf("server %q: %w", sh.server.Name, err) }

func (sh *share) addMember(b *binding) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.members.add(b)
}

func (sh *share) removeMember(b *binding) (left int) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.members.remove(b)
	return len(sh.members)
}

func (sh *share) currentMembers() []*binding {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return slices.Clone(sh.members)
}

func (sh *share) currentEntry() *catalog.Entry {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.entry
}

// running returns the link of a server that is up, or nil.
func (sh *share) running() *link {
	peer := sh.instance.Peer()
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if peer == nil || sh.link == nil || sh.link.peer != peer {
		return nil
	}
	return sh.link
}

// announce wakes the waiters. The caller holds sh.mu.
func (sh *share) announce() {
	close(sh.changed)
	sh.changed = make(chan struct{})
}

// await waits until done, which is called under sh.mu, is true.
func (sh *share) await(ctx context.Context, done func() bool) error {
	for {
		sh.mu.Lock()
		ok, changed := done(), sh.changed
		sh.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A fill is a start that is made to learn what the server offers. Its fields
// are guarded by share.mu.
type fill struct {
	began time.Time
	done  bool
	err   error
}

// fill returns the fill under way, starting one if need be, or nil if the
// server's lists are known.
func (sh *share) fill() *fill {
	if sh.err != nil {
		return &fill{done: true, err: sh.err}
	}
	if sh.currentEntry().Listed() {
		return nil
	}
	// Another instance, or another host, may have been there since we looked.
	if entry := sh.gateway.catalog.Load(sh.catalogKey()); entry != nil {
		sh.publish(func(old *catalog.Entry) *catalog.Entry { return cmp.Or(old, entry) })
	}

	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.filling == nil && !sh.entry.Listed() {
		f := &fill{began: time.Now()}
		sh.filling = f
		go func() {
			err := sh.instance.Wake(sh.gateway.life)
			sh.mu.Lock()
			defer sh.mu.Unlock()
			sh.filling, f.done, f.err = nil, true, err
			sh.announce()
		}()
	}
	return sh.filling
}

// awaitFill waits for the server's identity, or for its lists too. f may be nil.
func (sh *share) awaitFill(ctx context.Context, f *fill, lists bool) error {
	var failure error
	err := sh.await(ctx, func() bool {
		if f == nil || sh.entry.Listed() || sh.entry != nil && !lists {
			return true
		}
		failure = f.err
		return f.done
	})
	if err = cmp.Or(failure, err); err != nil {
		return sh.blame(err)
	}
	return nil
}

// publish replaces the entry, and tells the members what has changed in it.
// reported are the lists that the server itself said had changed.
func (sh *share) publish(update func(old *catalog.Entry) *catalog.Entry, reported ...mcp.List) *catalog.Entry {
	sh.mu.Lock()
	old := sh.entry
	entry := update(old)
	sh.entry = entry
	changes := entry.Changes(old)
	members := slices.Clone(sh.members)
	if len(changes) > 0 || entry.Listed() != old.Listed() || entry.IsModern() != old.IsModern() || entry.Instructions() != old.Instructions() {
		// Before any waiter wakes, or it would list from the old table.
		for _, b := range members {
			b.session.version.Add(1)
		}
	}
	sh.announce()
	sh.mu.Unlock()

	for _, b := range members {
		b.session.listsChanged(changes, reported, !old.Listed())
	}
	return entry
}
