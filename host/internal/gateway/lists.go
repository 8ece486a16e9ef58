package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/translate"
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
	if cursor := r.Params().Get("cursor"); cursor.Exists() && !cursor.Is("") {
		r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Invalid cursor: the whole list is in the first page"))
		return
	}
	for _, h := range s.currentView().handles {
		s.gateway.renew(h.Outdated)
	}
	s.whenKnown(r, kind, func(v *view) {
		s.listed.Store(true)
		if kind == mcp.Tools {
			s.listedTools.Store(v.table)
		}
		items, sources := v.table.List(kind), v.table.Sources()
		switch {
		case s.client.Server == "" || len(sources) == 0 || !sources[0].Entry.Listed():
			r.reply(translate.Callable(rawjson.Object(string(kind), items), r.hello))
		case !sources[0].Entry.Offers(kind):
			r.fail(errNoMethod(r.msg.Method))
		default:
			r.reply(translate.Callable(translate.List(sources[0].Entry, kind, items, r.hello), r.hello))
		}
	})
}

// whenKnown calls answer once a list is known, or with no kind the identity. If it
// is already, that is at once, so a client's first answers come in the order asked.
func (s *Session) whenKnown(r *request, kind mcp.List, answer func(*view)) {
	combined := s.client.Server == ""
	p := prepare(s.currentView().handles, kind, combined)
	if v := s.currentView(); len(p.fills)+len(p.refreshes) == 0 && p.stands() {
		answer(v)
		return
	}
	go func() {
		if v, err := s.await(r.ctx, p); err != nil && (!combined || r.ctx.Err() != nil || s.life.Err() != nil) {
			r.fail(err)
		} else {
			answer(v)
		}
	}()
}

// A preparation is what must happen before some servers' list is complete.
type preparation struct {
	handles []*pool.Handle
	// backends are those that the handles had.
	backends []*backend.Backend
	kind     mcp.List
	// impatient does not wait long, nor at all for servers that are failing.
	impatient bool
	fills     []*backend.Fill
	refreshes []<-chan struct{}
}

func prepare(handles []*pool.Handle, kind mcp.List, impatient bool) preparation {
	p := preparation{handles: handles, kind: kind, impatient: impatient}
	for _, h := range handles {
		b := h.Backend()
		p.backends = append(p.backends, b)
		failing := b.Instance.Failing() || b.Instance.State() == supervise.Stopping
		if fill := b.Fill(); fill != nil && (!impatient || !failing) {
			p.fills = append(p.fills, fill)
		} else if kind == "" {
			continue
		} else if refreshed := b.Freshen(kind); refreshed != nil {
			p.refreshes = append(p.refreshes, refreshed)
		}
	}
	return p
}

// stands reports whether no handle has moved since.
func (p preparation) stands() bool {
	return slices.EqualFunc(p.handles, p.backends, func(h *pool.Handle, b *backend.Backend) bool { return h.Backend() == b })
}

// await returns the view once the preparation is done, and why a server's list is
// still unknown. A server that is replaced meanwhile is waited for anew.
func (s *Session) await(ctx context.Context, p preparation) (*view, error) {
	for {
		failure := p.wait(ctx)
		if errors.Is(failure, supervise.ErrReplaced) {
			if err := s.catchUp(); err != nil {
				return s.currentView(), err
			}
		} else if v := s.currentView(); p.stands() {
			return v, failure
		}
		current := s.currentView().handles
		p = prepare(slices.DeleteFunc(slices.Clone(p.handles), func(h *pool.Handle) bool { return !slices.Contains(current, h) }), p.kind, p.impatient)
	}
}

func (p preparation) wait(ctx context.Context) (failure error) {
	for _, fill := range p.fills {
		limited, cancel := ctx, func() {}
		if p.impatient {
			limited, cancel = context.WithDeadline(ctx, fill.Began.Add(firstListPatience))
		}
		err := fill.Wait(limited, p.kind != "")
		cancel()
		if errors.Is(err, supervise.ErrReplaced) {
			return err
		} else if err != nil {
			failure = err
		}
	}
	if len(p.refreshes) > 0 {
		limited, cancel := context.WithTimeout(ctx, refreshPatience)
		defer cancel()
		for _, refreshed := range p.refreshes {
			select {
			case <-refreshed:
			case <-limited.Done(): // The last known list will do.
			}
		}
	}
	return failure
}

// catchUp moves the session to where a reload under way is about to put it.
func (s *Session) catchUp() error {
	s.rebind()
	return context.Cause(s.life)
}

// ListsChanged implements [backend.Client]. A server's first lists are news only
// to a client that has listed without them.
//
// A legacy client hears only of real changes, since to some each one costs the
// model's prompt cache. A modern one has asked to hear whatever the server reports.
func (s *Session) ListsChanged(changes, reported []mcp.List, first bool) {
	if first && !s.listed.Load() {
		return
	}
	for _, kind := range []mcp.List{mcp.Tools, mcp.Prompts, mcp.Resources} {
		covers := func(other mcp.List) bool { return other.Capability() == kind.Capability() }
		changed, msg := slices.ContainsFunc(changes, covers), jsonrpc.Notification(kind.Changed(), nil)
		if changed {
			s.Notify(msg)
		}
		if changed || slices.ContainsFunc(reported, covers) {
			s.tellListeners(msg, func(l *listener) bool { return l.filter.Get(kind.Filter()).IsTrue() })
		}
	}
}
