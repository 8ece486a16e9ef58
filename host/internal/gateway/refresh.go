package gateway

import (
	"context"
	"errors"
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

// fetch reads lists from the server and publishes them. A list that the server
// refuses is empty, except that known tools stay; the error is for a server that
// could not be asked for its tools at all.
func (l *link) fetch(ctx context.Context, kinds []mcp.List, reported ...mcp.List) error {
	entry := l.currentEntry()
	lists, errs := make([]catalog.List, len(kinds)), make([]error, len(kinds))
	side, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var group sync.WaitGroup
	for i, kind := range kinds {
		if kind != mcp.Tools && entry.Offers(kind) {
			group.Go(func() { lists[i], errs[i] = l.peer.List(side, kind) })
		}
	}
	if i := slices.Index(kinds, mcp.Tools); i >= 0 && entry.Offers(mcp.Tools) {
		lists[i], errs[i] = l.peer.List(ctx, mcp.Tools)
	}
	patience := sideListPatience
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	defer time.AfterFunc(patience, func() { cancel(fmt.Errorf("no answer within %s", patience)) }).Stop()
	group.Wait()
	if err := context.Cause(l.peer.Context()); err != nil {
		return err
	}

	fetched, lacksTools := map[mcp.List]catalog.List{}, false
	for i, kind := range kinds {
		fetched[kind] = lists[i]
		if errs[i] == nil {
			continue
		}
		if kind == mcp.Tools && jsonrpc.Code(errs[i]) == 0 {
			return errs[i]
		}
		if jsonrpc.Code(errs[i]) != jsonrpc.CodeMethodNotFound {
			fmt.Fprintf(l.process.Log(), "mcpherd: %s failed: %v\n", kind.Method(), errs[i])
		}
		if kind == mcp.Tools {
			fetched[kind] = entry.Lists[kind]
			lacksTools = len(entry.Lists[kind].Items) == 0 && entry.Can("tools")
		}
	}
	entry = l.publish(func(old *catalog.Entry) *catalog.Entry {
		if slices.Contains(kinds, mcp.Tools) {
			l.lacksTools = lacksTools
		}
		lacksTools = l.lacksTools
		return old.With(fetched)
	}, reported...)
	// An empty list on disk would leave nothing to call, and so to correct it.
	if !lacksTools {
		l.save(entry)
	}
	return nil
}

func (sh *share) save(entry *catalog.Entry) {
	if err := sh.gateway.catalog.Save(sh.catalogKey(), entry); err != nil {
		sh.logger.Warn("could not write the catalogue", "error", err)
	}
}

// markChanged is markStale for a server's own word of a change. Once the server
// has started, modern listeners get that word even if the lists come back the same.
func (l *link) markChanged(kinds []mcp.List) {
	if l.running() == l {
		l.mu.Lock()
		for _, kind := range kinds {
			l.stale[kind] = true
			if !slices.Contains(l.reported, kind) {
				l.reported = append(l.reported, kind)
			}
		}
		l.mu.Unlock()
	}
	l.markStale(kinds...)
}

// markStale has the lists fetched again.
func (l *link) markStale(kinds ...mcp.List) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kind := range kinds {
		l.stale[kind] = true
	}
	if !l.refreshing {
		l.refreshing = true
		go l.refresh()
	}
}

// refresh fetches stale lists until there are none. One runs at a time, so an
// older answer never replaces a newer.
func (l *link) refresh() {
	for round := 0; ; round++ {
		l.mu.Lock()
		kinds := slices.Collect(maps.Keys(l.stale))
		clear(l.stale)
		reported := l.reported
		l.reported = nil
		if len(kinds) == 0 || l.peer.Context().Err() != nil {
			l.refreshing = false
			l.announce()
			l.mu.Unlock()
			return
		}
		l.mu.Unlock()

		if round > 0 {
			time.Sleep(refreshPause)
		}
		ctx, cancel := context.WithTimeoutCause(l.peer.Context(), l.server.Timeout, errors.New("no answer"))
		if err := l.fetch(ctx, kinds, reported...); err != nil {
			l.logger.Debug("could not refresh its lists", "error", err)
		}
		cancel()
	}
}

// freshen asks a running server for a list again, if it may be out of date, and
// reports whether any refresh is under way. Resources come and go without a
// word, so those are asked for every time.
func (sh *share) freshen(kind mcp.List) (refreshing bool) {
	l := sh.running()
	if l == nil {
		return false
	}
	sh.mu.Lock()
	entry, missing := sh.entry, kind == mcp.Tools && l.lacksTools
	sh.mu.Unlock()
	if entry.Offers(kind) && (kind == mcp.Resources || missing || entry.Lists[kind].Expired()) {
		l.markStale(kind)
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return l.refreshing
}

// awaitRefresh lets a client that has just heard of a change find it in the list.
func (sh *share) awaitRefresh(ctx context.Context) {
	// When ctx ends first, the last known list will do.
	_ = sh.await(ctx, func() bool { return sh.link == nil || !sh.link.refreshing || !sh.entry.Listed() })
}
