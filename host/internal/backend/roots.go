package backend

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// Servers use roots as permissions, ask for them just after the handshake or a
// change, and apply them a moment after the answer. A call that came sooner
// would be denied, so calls are paused through each of these steps.
const (
	// rootsRequestPatience is how long a server gets to ask.
	rootsRequestPatience = 50 * time.Millisecond
	// rootsSettle is how long it gets to apply them, once it has read them.
	rootsSettle = 75 * time.Millisecond
	// rootsHold is how long its request waits for roots that we do not know yet.
	rootsHold = 2 * time.Second
)

// roots is the members' answer to roots/list.
type roots struct {
	// known is closed once there is an answer.
	known chan struct{}

	mu     sync.Mutex
	answer jsonrpc.Message
	// denied is the start that asked before there was one.
	denied *connection
}

func (c *connection) answerRoots(q *upstream.Question, o origin) {
	b, r := c.backend, &c.backend.roots
	// A server that asks in the middle of a call waits for the answer itself.
	settling, resume := c.workload.Idle(), func() {}
	first := !b.Spec().AsksForRoots()
	if settling || first {
		resume = b.Instance.Pause(time.Minute)
	}
	claim := sync.OnceValue(func() *Member { return c.claim(o) })
	if first && settling {
		claim() // It has nothing to wait for, and must come before the start's lists.
	}
	go func() {
		defer resume()
		if first {
			keeper := claim()
			defer b.RefitMembers()
			if keeper == nil || keeper.Backend() != b || !b.Spec().OffersRoots() {
				c.ask(q, origin{member: keeper, first: o.first, last: o.last, callers: o.callers})
				return
			}
		}
		select {
		case <-r.known:
		case <-time.After(rootsHold):
		}
		r.mu.Lock()
		answer := r.answer
		if answer.Raw == nil {
			answer, r.denied, settling = jsonrpc.ErrorResponse(nil, errors.New("the client has not given its roots yet")), c, false
		}
		r.mu.Unlock()
		q.Reply(answer)
		if settling {
			// Its answer to a ping shows that it has read ours, however busy the machine.
			_, _ = c.peer.RequestWithin(c.peer.Context(), 4*rootsSettle, mcp.Ping, nil)
			time.Sleep(rootsSettle)
		}
	}()
}

// claim follows the first request for roots. Clients shared the process whatever
// theirs were; now it stays with the one that it was working for, and the others
// are to find their own.
func (c *connection) claim(o origin) (keeper *Member) {
	ctx, cancel := context.WithTimeout(c.peer.Context(), doubtPatience)
	defer cancel()
	if keeper = o.member; o.later {
		keeper = c.workload.AwaitOnly(ctx, o.last)
		o.callers, _ = c.workload.Calls(keeper, o.last)
	}
	members := c.backend.currentMembers()
	for _, m := range members {
		if o.member == nil && !o.later && (keeper == nil || m.hasUsed()) {
			keeper = m
		}
	}
	if keeper != nil && len(o.callers) > 0 {
		keeper.Client.FetchRoots(c.peer.Context(), o.callers[0])
	}
	c.backend.learn(func(t *catalog.Traits) { t.Uses |= mcp.Roots })
	if keeper != nil {
		keeper.Client.Refit()
	}
	c.backend.options.Learnt(c.backend)
	return keeper
}

// SetRoots gives the backend its members' roots. Only a session's own server sees
// them change; a client of any other moves to another backend.
func (b *Backend) SetRoots(answer jsonrpc.Message) {
	if spec := b.Spec(); answer.Raw == nil || !spec.OffersRoots() || !spec.AsksForRoots() {
		return
	}
	r := &b.roots
	r.mu.Lock()
	old, denied := r.answer, r.denied
	r.answer, r.denied = answer, nil
	if old.Raw == nil {
		close(r.known)
	}
	r.mu.Unlock()

	switch c := b.running(); {
	case denied != nil && denied == b.offered.connection() && denied.workload.Latest() == 0:
		// Not every server would ask again, and this one has served no call yet.
		b.Instance.Recycle("")
	case c != nil && (denied == c || old.Raw != nil && !bytes.Equal(old.Raw, answer.Raw)):
		b.Instance.Pause(4 * rootsRequestPatience)
		c.peer.Post(jsonrpc.Notification(mcp.RootsChanged, nil))
	}
}

// TakesRoots reports whether a client's roots must be known before it uses the
// server. Between modern peers they go call by call.
func (b *Backend) TakesRoots(client mcp.Client) bool {
	spec := b.Spec()
	return spec.OffersRoots() && spec.AsksForRoots() && (!client.IsModern() || !b.Entry().IsModern())
}

// RefitMembers has the clients' servers resolved again. Those who have used this one
// go first, and so keep it.
func (b *Backend) RefitMembers() {
	members := b.currentMembers()
	users := slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { return !m.hasUsed() })
	for _, m := range append(users, slices.DeleteFunc(members, (*Member).hasUsed)...) {
		m.Client.Refit()
	}
}
