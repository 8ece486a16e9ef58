package backend

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/host/internal/workload"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const (
	// doubtPatience is how long a question is held until it is clear whose it is.
	doubtPatience = 10 * time.Second
	// maxSubjects is how many tools are remembered as asking, or as not.
	maxSubjects = 1000
)

var errWhose = errors.New(`mcpherd cannot tell which client this is for, as the server is shared. Such calls take turns ` +
	`from now on, so try again; scope = "session" or max_concurrent_calls = 1 also removes the doubt`)

type work = workload.Work[*Member, Caller]

// ID implements [workload.Party].
func (m *Member) ID() uint64 { return m.Client.ID() }

// An origin is the client that a server's message is for.
type origin struct {
	// member is nil where that would be a guess.
	member *Member
	// first and last bound the numbers of the requests that may have caused it.
	// They are 0 if a task did.
	first, last uint64
	// callers could carry it.
	callers []Caller
	// later says that there is no member yet, but may be.
	later bool
}

func (c *connection) originOf(msg jsonrpc.Message, related upstream.Watcher) (o origin) {
	if w, ok := related.(*work); ok {
		number, m, caller := w.Origin()
		return origin{member: m, first: number, last: number, callers: []Caller{caller}}
	}
	if owner, aboutTask := c.tasks.ownerOf(taskID(msg)); aboutTask {
		if o.member = owner; owner != nil && owner.Client.ID() != 0 {
			o.callers, _ = c.workload.Calls(owner, workload.Any)
		}
		return o
	}
	o.last = c.workload.Latest()
	if o.member, o.later = c.workload.Only(c.backend.soleMember(), o.last, msg.IsRequest()); o.member != nil {
		o.callers, _ = c.workload.Calls(o.member, o.last)
	}
	return o
}

// ServerNotification implements [upstream.Handler].
func (c *connection) ServerNotification(msg jsonrpc.Message, related upstream.Watcher) {
	defer c.tasks.observe(msg.Params, msg.Method == mcp.TaskUpdated)
	if topic, ok := mcp.TopicOf(msg); ok {
		c.updated(topic, msg)
	} else if o := c.originOf(msg, related); o.member != nil && !slices.ContainsFunc(o.callers, func(caller Caller) bool { return caller.Notify(msg) }) {
		o.member.Client.Notify(msg)
	}
}

// ListsChanged implements [upstream.Handler]. What a server reports as it starts is no news.
func (c *connection) ListsChanged(lists []mcp.List, reported bool) {
	if reported && c.workload.Latest() > 0 {
		c.altered.Store(true)
	}
	c.lister.MarkStale(lists, reported && c.backend.running() == c)
}

// ServerRequest implements [upstream.Handler].
func (c *connection) ServerRequest(q *upstream.Question, related upstream.Watcher) {
	o := c.originOf(q.Request, related)
	if q.Request.Method == mcp.ListRoots && c.spec.OffersRoots() && c.backend.Spec().OffersRoots() {
		c.answerRoots(q, o)
		return
	}
	if !o.later {
		c.noteAsking(o, related)
		c.ask(q, o)
		return
	}
	// If two wait, both suspects may, and only a refusal lets one go on.
	if c.held.Add(1) > 1 {
		c.held.Add(-1)
		c.noteAsking(o, related)
		q.Refuse(errWhose)
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(c.peer.Context(), doubtPatience)
		defer cancel()
		if o.member = c.workload.AwaitOnly(ctx, o.last); o.member != nil {
			o.callers, _ = c.workload.Calls(o.member, o.last)
		}
		c.held.Add(-1)
		c.noteAsking(o, related)
		c.ask(q, o)
	}()
}

// noteAsking remembers the calls that may have caused a question, if the transport
// could not say.
func (c *connection) noteAsking(o origin, related upstream.Watcher) {
	if _, subjects := c.workload.Calls(o.member, o.last); related == nil && len(subjects) > 0 {
		c.backend.learn(func(t *catalog.Traits) {
			if len(t.Asking) < maxSubjects {
				t.Asking = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Asking, subjects))))
			}
		})
	}
}

// mayAsk reports whether a call is one to keep apart from other clients' work: it
// has asked before, or it is new, and there is cause for doubt.
func (c *connection) mayAsk(subject string, client mcp.Client, m *Member) bool {
	if c.spec.Key.Session != 0 || client.Features()&^mcp.Roots == 0 {
		return false
	}
	asking := c.spec.Record.Traits().Asking
	if _, asks := slices.BinarySearch(asking, subject); asks {
		return true
	}
	// Modern HTTP clients move together, so one's cancellation must not cost all their state.
	doubt := len(asking) > 0 || !c.peer.Remote && c.workload.RecentlyAbandoned(m.ID()) && (m.ID() != 0 || !m.hasUsed())
	return doubt && !c.backend.hasServed(subject)
}

func (c *connection) ask(q *upstream.Question, o origin) {
	if !q.Open() {
		return
	} else if o.member == nil {
		q.Refuse(errWhose)
		return
	}
	client, hello := o.member.Client, o.member.Client.Hello()
	if len(o.callers) > 0 {
		hello = o.callers[0].Hello()
	}
	if lacking := mcp.FeaturesFor(q.Request.Method, q.Request.Params) &^ hello.Features(); lacking != 0 {
		// A server that knew might have done without, so the client gets one that does.
		if lacking&c.spec.Offer.Features() != 0 && client.ID() != 0 && c.spec.Key.Session == 0 {
			c.backend.learn(func(t *catalog.Traits) { t.Uses |= lacking })
			o.member.refit.Store(true)
		}
		q.Refuse(jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "the client does not support %s", lacking))
		return
	}

	question := Question{Message: q.Request, Reply: q.Reply}
	if len(o.callers) > 0 && o.last > 0 {
		c.workload.NoteQuestion(o.member, q, o.first, o.last)
	}
	for _, caller := range o.callers {
		if withdraw, err := caller.Ask(question); err == nil {
			q.OnWithdrawal(withdraw)
			return
		}
	}
	if withdraw, err := client.Ask(question); err != nil {
		q.Refuse(err)
	} else {
		q.OnWithdrawal(withdraw)
	}
}
