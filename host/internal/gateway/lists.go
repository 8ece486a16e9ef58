package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// firstListPatience is how long the combined list waits for a server that
	// the catalogue does not have. Clients give up after about 30 s.
	firstListPatience = 15 * time.Second
	// refreshPatience is how long a list waits for a running server's update.
	refreshPatience = 3 * time.Second
)

// list answers from the catalogue, as one page.
func (s *Session) list(r *request, kind mcp.List) {
	if cursor := r.Params.Get("cursor"); cursor.Exists() && !cursor.Is("") {
		r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Invalid cursor: the whole list is in the first page"))
		return
	}
	wait, needed := s.prepareLists(s.currentView().bindings, kind, s.Server == "")
	inlineIf(!needed, func() {
		if err := wait(); err != nil && s.Server != "" {
			r.fail(err)
			return
		}
		s.mu.Lock()
		s.listed = true
		s.mu.Unlock()
		if result, err := s.listResult(r, kind); err != nil {
			r.fail(err)
		} else {
			r.reply(result)
		}
	})
}

// prepareLists starts whatever must happen before a list is complete. wait then
// waits for it: if impatient, not long, nor for servers that are failing.
func (s *Session) prepareLists(bindings []*binding, kind mcp.List, impatient bool) (wait func() error, needed bool) {
	fills, refreshing := map[*share]*fill{}, []*share{}
	for _, b := range bindings {
		sh := b.share.Load()
		failing := sh.instance.Failing() || sh.instance.State() == supervise.Stopping
		if f := sh.fill(); f != nil && (!impatient || !failing) {
			fills[sh] = f
		}
		if fills[sh] != nil || sh.freshen(kind) {
			refreshing = append(refreshing, sh)
		}
	}
	return func() (err error) {
		for sh, f := range fills {
			ctx, cancel := s.life, func() {}
			if impatient {
				ctx, cancel = context.WithDeadline(ctx, f.began.Add(firstListPatience))
			}
			if failure := sh.awaitFill(ctx, f, true); failure != nil {
				err = failure
			}
			cancel()
		}
		for until := time.Now().Add(refreshPatience); len(refreshing) > 0; refreshing = refreshing[1:] {
			ctx, cancel := context.WithDeadline(s.life, until)
			refreshing[0].awaitRefresh(ctx)
			cancel()
		}
		return err
	}, len(refreshing) > 0
}

func (s *Session) listResult(r *request, kind mcp.List) (rawjson.Value, error) {
	v := s.currentView()
	items := v.table.List(kind)
	if s.Server == "" || len(v.bindings) == 0 {
		return rawjson.Object(string(kind), items), nil
	}
	entry := v.bindings[0].share.Load().currentEntry()
	if !entry.Listed() {
		return rawjson.Object(string(kind), items), nil // It has just moved, and will be told.
	}
	if !entry.Offers(kind) {
		return nil, errNoMethod(r.Method)
	}
	rest := entry.Lists[kind].Rest
	if entry.IsModern() && !r.client.IsModern() {
		rest = legacyResult(rest)
		tools := slices.Collect(items.Elements())
		for i := range tools {
			tools[i] = routing.ForLegacyClient(tools[i])
		}
		items = rawjson.Array(tools...)
	}
	return rest.With(string(kind), items), nil
}

// listsChanged tells the client. first says that these are a server's first
// lists, which are news only to a client that has listed without them.
//
// A legacy client hears only of real changes, since to some each one costs the
// model's prompt cache. A modern one has asked to hear whatever the server reports.
func (s *Session) listsChanged(changes, reported []mcp.List, first bool) {
	s.mu.Lock()
	quiet := first && !s.listed
	s.mu.Unlock()
	for _, kind := range []mcp.List{mcp.Tools, mcp.Prompts, mcp.Resources} {
		covers := func(other mcp.List) bool { return other.Capability() == kind.Capability() }
		changed := slices.ContainsFunc(changes, covers)
		if quiet || !changed && !slices.ContainsFunc(reported, covers) {
			continue
		}
		msg := jsonrpc.Notification(kind.Changed(), nil)
		if changed {
			s.push(msg.Raw)
		}
		for _, l := range s.currentListeners() {
			if l.filter.Get(kind.Filter()).IsTrue() {
				l.notify(msg)
			}
		}
	}
}
