package backend

import (
	"errors"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

var errWhose = errors.New(`mcpherd cannot tell which client this is for, as the server is shared; ` +
	`give it scope = "session" or max_concurrent_calls = 1`)

// ServerRequest implements [upstream.Handler].
func (c *connection) ServerRequest(q *upstream.Question, related upstream.Watcher) {
	if q.Request.Method == mcp.ListRoots && c.spec.OffersRoots() {
		c.answerRoots(q)
	} else if withdraw, err := c.ask(Question{Message: q.Request, Reply: q.Reply}, related); err != nil {
		q.Refuse(err)
	} else {
		q.OnWithdrawal(withdraw)
	}
}

// ServerNotification implements [upstream.Handler].
func (c *connection) ServerNotification(msg jsonrpc.Message, related upstream.Watcher) {
	if msg.Method == mcp.ResourceUpdated {
		c.resourceUpdated(msg)
		return
	}
	m, callers := c.addressee(msg, related)
	if m != nil && !slices.ContainsFunc(callers, func(caller Caller) bool { return caller.Notify(msg) }) {
		m.Client.Notify(msg)
	}
	c.tasks.observe(msg.Params, false)
}

// ListsChanged implements [upstream.Handler]. What a server reports as it starts is no news.
func (c *connection) ListsChanged(lists []mcp.List, reported bool) {
	c.lister.MarkStale(lists, reported && c.backend.running() == c)
}

// addressee finds the member that a server's message is for, and the calls that
// could carry it. Where that would be a guess, it finds none.
func (c *connection) addressee(msg jsonrpc.Message, related upstream.Watcher) (*Member, []Caller) {
	if w, ok := related.(*work); ok {
		m, caller := w.current()
		return m, []Caller{caller}
	}
	m, aboutTask := c.tasks.ownerOf(taskID(msg))
	if !aboutTask {
		m = c.workload.only(c.backend.soleMember())
	}
	if m == nil || aboutTask && m.Client.ID() == 0 {
		return m, nil
	}
	return m, c.workload.callers(m)
}

func (c *connection) ask(q Question, related upstream.Watcher) (Withdraw, error) {
	m, callers := c.addressee(q.Message, related)
	if m == nil {
		return nil, errWhose
	}
	hello := m.Client.Hello()
	if len(callers) > 0 {
		hello = callers[0].Hello()
	}
	if capability := mcp.CapabilityFor(q.Method); capability != "" && !hello.Can(capability) {
		return nil, jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, `the client does not support %s; `+
			`with scope = "session" a server is offered only what its client supports (max_concurrent_calls does not change that)`, capability)
	}
	for _, caller := range callers {
		if withdraw, err := caller.Ask(q); err == nil {
			return withdraw, nil
		}
	}
	return m.Client.Ask(q)
}
