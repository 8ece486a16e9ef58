package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/translate"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// StatePrefix starts every requestState that mcpherd makes.
	StatePrefix = "mcpherd:"
	// URLState marks the retry of a call that a legacy server refused until the user
	// had been to a URL. It is to be sent as it was at first.
	URLState = StatePrefix + "url"
)

// maxQuestions is how many a call may have open.
const maxQuestions = 1000

// maxMissed is how many of its latest progress notifications a client gets on its return.
const maxMissed = 16

// An absence lets a modern client answer a legacy server's questions. Its request
// is answered with input_required while the server's call stays open, and its
// retry takes that call up again. It is guarded by Call.mu.
//
// A server on stdio does not say which call a question is for, so it may be for
// another of the client's, and is answered even if this one has ended.
type absence struct {
	// state is the unguessable requestState of the current round.
	state string
	timer *awake.Timer
	// open are the unanswered questions, by their keys in inputRequests.
	open    map[string]backend.Question
	lastKey int
	// answer is the server's, if it came while the client was away.
	answer jsonrpc.Message
	// missed is the progress that came while the client was away.
	missed []jsonrpc.Message
}

// Suspended holds the calls of one session whose client is away.
type Suspended struct {
	mu      sync.Mutex
	byState map[string]*Call
}

// Ask implements [backend.Caller].
func (c *Call) Ask(q backend.Question) (backend.Withdraw, error) {
	if !c.hello.IsModern() {
		return c.first.Ask(q)
	}
	c.mu.Lock()
	if c.away == nil {
		c.away = &absence{open: map[string]backend.Question{}}
	}
	a, capability := c.away, mcp.CapabilityFor(q.Method)
	if c.over || capability == "" || !mcp.TakesInput(c.target.Message.Method) || len(a.open) >= maxQuestions {
		c.mu.Unlock()
		return nil, errors.New("this call cannot carry the request")
	}
	a.lastKey++
	key := capability + "-" + strconv.Itoa(a.lastKey)
	a.open[key] = q
	c.mu.Unlock()
	c.suspend()
	return func(rawjson.Value) {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(a.open, key)
	}, nil
}

// suspend sends a client that is here away for the open questions. If there are none,
// it gets the answer that came while it was away, if one did.
func (c *Call) suspend() {
	c.mu.Lock()
	request, a := c.request, c.away
	if request == nil || len(a.open) == 0 {
		kept := request != nil && c.over
		if kept {
			c.request = nil
		}
		c.mu.Unlock()
		if kept {
			request.Answer(a.answer)
		}
		return
	}
	var requests rawjson.Value
	for _, key := range slices.Sorted(maps.Keys(a.open)) {
		requests = requests.With(key, translate.InputRequest(a.open[key].Method, a.open[key].Params))
	}
	state := StatePrefix + rand.Text()
	c.request, a.state = nil, state
	a.timer = awake.AfterFunc(c.target.Backend.Server().Timeout, c.giveUp)
	c.suspended.put(state, c)
	c.mu.Unlock()
	request.RequireInput(requests, state)
}

// requestOrKeep returns the request that progress is for, or keeps the progress if
// the client is away.
func (c *Call) requestOrKeep(progress jsonrpc.Message) Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a := c.away; a != nil && c.request == nil {
		a.missed = append(a.missed[max(len(a.missed)+1-maxMissed, 0):], progress.Clone())
	}
	return c.request
}

// Resume gives a suspended call its client's retry, and reports whether there was one.
func (s *Suspended) Resume(state, method string, retry Request) bool {
	s.mu.Lock()
	c := s.byState[state]
	found := c != nil && c.target.Message.Method == method
	if found {
		delete(s.byState, state)
	}
	s.mu.Unlock()
	if !found {
		return false
	}

	c.mu.Lock()
	a := c.away
	a.timer.Stop()
	var replies []func()
	for key, response := range retry.Params().Get("inputResponses").Members() {
		if q, ok := a.open[key.Text()]; ok && response.IsObject() {
			replies = append(replies, func() { q.Reply(jsonrpc.Response(q.ID, response)) })
			delete(a.open, key.Text())
		}
	}
	for len(a.missed) > 0 {
		progress := a.missed[0]
		a.missed = a.missed[1:]
		c.mu.Unlock()
		if own := underToken(progress, retry); own != nil {
			retry.Send(own)
		}
		c.mu.Lock()
	}
	c.request = retry
	c.mu.Unlock()

	context.AfterFunc(retry.Context(), func() { c.first.Cancel(context.Cause(retry.Context())) })
	for _, reply := range replies {
		reply()
	}
	c.suspend()
	return true
}

func (c *Call) giveUp() {
	c.first.Cancel(&upstream.Cancellation{})
	c.stopWaiting()
}

// stopWaiting forgets a client that is not coming back, and answers for it.
func (c *Call) stopWaiting() {
	c.mu.Lock()
	a := c.away
	if a == nil {
		c.mu.Unlock()
		return
	}
	a.timer.Stop()
	c.suspended.put(a.state, nil)
	open := slices.Collect(maps.Values(a.open))
	clear(a.open)
	c.mu.Unlock()
	for _, q := range open {
		q.Reply(jsonrpc.ErrorResponse(q.ID, errors.New("the client did not answer")))
	}
}

func (s *Suspended) put(state string, c *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byState == nil {
		s.byState = map[string]*Call{}
	}
	if s.byState[state] = c; c == nil {
		delete(s.byState, state)
	}
}

// Len counts the calls.
func (s *Suspended) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.byState)
}

// CancelAll ends the calls of a client that has gone.
func (s *Suspended) CancelAll() {
	s.mu.Lock()
	calls := slices.Collect(maps.Values(s.byState))
	s.mu.Unlock()
	for _, c := range calls {
		c.giveUp()
	}
}
