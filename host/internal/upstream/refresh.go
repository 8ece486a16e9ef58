package upstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const (
	// sideListPatience is how long the tools wait for a server's other lists.
	sideListPatience = 5 * time.Second
	// refreshPause keeps a server that never stops changing from keeping us busy.
	refreshPause = 20 * time.Millisecond
)

// A Lister keeps a server's lists up to date. It makes one fetch at a time, so
// that an older answer never replaces a newer.
type Lister struct {
	peer *Peer
	// publish gets the lists that came, and those whose change the server reported.
	publish func(fresh map[mcp.List]catalog.List, reported []mcp.List)
	timeout time.Duration

	mu sync.Mutex
	// stale holds the lists to fetch: true if the server reported their change.
	stale map[mcp.List]bool
	// fetched is when each list came, and lacks those that last failed.
	fetched map[mcp.List]time.Time
	// idle is closed when no list is stale any more, and nil from then on.
	idle chan struct{}
}

// NewLister returns one that fetches stale lists only from [Lister.Run] on.
func NewLister(peer *Peer, timeout time.Duration, publish func(map[mcp.List]catalog.List, []mcp.List)) *Lister {
	return &Lister{
		peer: peer, publish: publish, timeout: timeout,
		stale: map[mcp.List]bool{}, fetched: map[mcp.List]time.Time{}, idle: make(chan struct{}),
	}
}

// MarkStale has the lists fetched again. reported says that the server asked for that.
func (l *Lister) MarkStale(kinds []mcp.List, reported bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kind := range kinds {
		l.stale[kind] = l.stale[kind] || reported
	}
	if l.idle == nil {
		l.idle = make(chan struct{})
		go l.Run()
	}
}

// Freshen has a list fetched again if it may be out of date, and returns what is
// closed once all lists are fresh; nil if they are. Resources come and go without
// a word, so those are asked for every time.
func (l *Lister) Freshen(kind mcp.List, known catalog.List) <-chan struct{} {
	l.mu.Lock()
	fetched, ok := l.fetched[kind]
	due := kind == mcp.Resources || !ok && l.idle == nil || ok && known.Expired(time.Since(fetched))
	l.mu.Unlock()
	if due && l.peer.identity().Offers(kind) {
		l.MarkStale([]mcp.List{kind}, false)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.idle
}

// Run fetches stale lists until there are none.
func (l *Lister) Run() {
	for pause := time.Duration(0); ; pause = refreshPause {
		kinds, reported := l.takeStale()
		if kinds == nil {
			return
		}
		time.Sleep(pause)
		ctx, cancel := context.WithTimeout(l.peer.life, l.timeout)
		_ = l.Fetch(ctx, kinds, reported) // The lists stay as they were.
		cancel()
	}
}

func (l *Lister) takeStale() (kinds, reported []mcp.List) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.stale) == 0 || l.peer.life.Err() != nil {
		close(l.idle)
		l.idle = nil
		return nil, nil
	}
	defer clear(l.stale)
	kinds = slices.Collect(maps.Keys(l.stale))
	return kinds, slices.DeleteFunc(slices.Clone(kinds), func(kind mcp.List) bool { return !l.stale[kind] })
}

// Fetch reads lists and publishes those that came. The error is for a server that
// could not be asked for its tools at all.
func (l *Lister) Fetch(ctx context.Context, kinds, reported []mcp.List) error {
	lists, errs := l.read(ctx, kinds)
	if err := context.Cause(l.peer.life); err != nil {
		return err
	}
	fresh := map[mcp.List]catalog.List{}
	for i, kind := range kinds {
		switch code := jsonrpc.Code(errs[i]); {
		case errs[i] == nil, code == jsonrpc.CodeMethodNotFound && (kind != mcp.Tools || !l.peer.identity().Can("tools")):
			fresh[kind] = lists[i]
		case kind == mcp.Tools && code == 0:
			return errs[i]
		default:
			fmt.Fprintf(l.peer.Log, "mcpherd: %s failed: %v\n", kind.Method(), errs[i])
		}
	}
	l.mu.Lock()
	for _, kind := range kinds {
		delete(l.fetched, kind)
		if _, came := fresh[kind]; came {
			l.fetched[kind] = time.Now()
		}
	}
	l.mu.Unlock()
	l.publish(fresh, reported)
	return nil
}

func (l *Lister) read(ctx context.Context, kinds []mcp.List) ([]catalog.List, []error) {
	server := l.peer.identity()
	lists, errs := make([]catalog.List, len(kinds)), make([]error, len(kinds))
	side, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var group sync.WaitGroup
	for i, kind := range kinds {
		if kind != mcp.Tools && server.Offers(kind) {
			group.Go(func() { lists[i], errs[i] = l.peer.List(side, kind) })
		}
	}
	if i := slices.Index(kinds, mcp.Tools); i >= 0 && server.Offers(mcp.Tools) {
		lists[i], errs[i] = l.peer.List(ctx, mcp.Tools)
	}
	patience := min(sideListPatience, l.timeout/4)
	defer time.AfterFunc(patience, func() { cancel(fmt.Errorf("no answer within %s", patience)) }).Stop()
	group.Wait()
	return lists, errs
}
