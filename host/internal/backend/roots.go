package backend

import (
	"bytes"
	"errors"
	"sync"
	"time"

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

func (c *connection) answerRoots(q *upstream.Question) {
	r := &c.backend.roots
	// A server that asks in the middle of a call waits for the answer itself.
	settling, resume := c.workload.idle(), func() {}
	if settling {
		resume = c.backend.Instance.Pause(2 * rootsHold)
	}
	go func() {
		defer resume()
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

// SetRoots gives the backend its members' roots. Only a session's own server sees
// them change; a client of any other moves to another backend.
func (b *Backend) SetRoots(answer jsonrpc.Message) {
	if answer.Raw == nil || !b.Spec().OffersRoots() {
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
	case denied != nil && denied == b.offered.connection():
		// Not every server would ask again, and this one has served no call yet.
		b.Instance.Recycle("")
	case old.Raw != nil && !bytes.Equal(old.Raw, answer.Raw) && c != nil && !c.peer.IsModern():
		b.Instance.Pause(4 * rootsRequestPatience)
		c.peer.Post(jsonrpc.Notification(mcp.RootsChanged, nil))
	}
}

// TakesRoots reports whether a client's roots must be known before it uses the
// server. A modern server asks for them call by call.
func (b *Backend) TakesRoots() bool { return b.Spec().OffersRoots() && !b.Entry().IsModern() }
