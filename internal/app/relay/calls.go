package relay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// maxKept bounds the copies of requests that a host has, in bytes. A request
	// beyond it is sent all the same, but cannot be carried to another host.
	maxKept = 128 << 20
	// maxHosts bounds the hosts that one request is sent to.
	maxHosts = 5
)

// A call is a request of the client's, until it is answered. It is either with the
// present host, or waiting for the next.
type call struct {
	id rawjson.Value
	// turn is its place in the order of sending.
	turn int
	// request is zero if there was no room to keep it.
	request jsonrpc.Message
	batch   *batch
	waiting bool
	// whole is how much of the session a host must have read to have seen it.
	whole int64
	hosts int
}

// A batch gathers its answers, since its calls go to the next host one by one.
type batch struct {
	open    int
	carried bool
	answers []rawjson.Value
}

// isHousekeeping reports whether a request acts on nothing but the session, and so
// can be repeated whatever became of it.
func isHousekeeping(request jsonrpc.Message) bool {
	switch request.Method {
	case mcp.Initialize, mcp.Discover, mcp.Ping, mcp.SetLevel, mcp.Subscribe, mcp.Unsubscribe:
		return true
	}
	return asksForList(request)
}

// calls are the client's unanswered requests. Each gets one answer, through toClient.
type calls struct {
	toClient func([]byte)
	// waiting counts the bytes of those that wait for a host.
	waiting *backlog.Account

	// byID is keyed by [jsonrpc.Key].
	byID map[string]*call
	// turns counts all that there have been.
	turns int
	kept  int
}

func (cs *calls) find(id rawjson.Value) *call { return cs.byID[jsonrpc.Key(id)] }

// add returns nil for an id that is in use. The two requests' answers could not be
// told apart, so neither is carried.
func (cs *calls) add(request jsonrpc.Message, b *batch, hasHost bool) *call {
	if first := cs.find(request.ID); first != nil {
		if !first.waiting {
			cs.kept -= len(first.request.Raw)
			first.request = jsonrpc.Message{}
		}
		return nil
	}
	cs.turns++
	c := &call{id: request.ID.Clone(), turn: cs.turns, batch: b}
	if cs.kept+len(request.Raw) <= maxKept || !hasHost || isHousekeeping(request) {
		c.request = request.Clone()
		cs.kept += len(request.Raw)
	}
	if b != nil {
		b.open++
	}
	cs.byID[jsonrpc.Key(c.id)] = c
	if !hasHost {
		cs.carry(c)
	}
	return c
}

// carry has a call wait for the next host, and reports whether it can.
func (cs *calls) carry(c *call) bool {
	if c.request.Raw == nil || c.hosts >= maxHosts {
		return false
	}
	if !c.waiting {
		c.waiting = true
		cs.waiting.Hold(len(c.request.Raw))
	}
	if c.batch != nil {
		c.batch.carried = true
	}
	return true
}

// sent notes that the present host has been given a call.
func (cs *calls) sent(c *call, whole int64) {
	cs.stopWaiting(c)
	c.whole = whole
	c.hosts++
}

func (cs *calls) stopWaiting(c *call) {
	if c.waiting {
		c.waiting = false
		cs.waiting.Release(len(c.request.Raw))
	}
}

func (cs *calls) remove(c *call) {
	cs.stopWaiting(c)
	cs.kept -= len(c.request.Raw)
	delete(cs.byID, jsonrpc.Key(c.id))
	if c.batch != nil {
		c.batch.open--
	}
}

func (cs *calls) cancel(id rawjson.Value) {
	if c := cs.find(id); c != nil {
		cs.remove(c)
		if c.batch != nil {
			cs.gather(c.batch, nil)
		}
	}
}

func (cs *calls) fail(c *call, cause error) {
	cs.remove(c)
	if answer := jsonrpc.ErrorResponse(c.id, cause).Raw; c.batch != nil {
		cs.gather(c.batch, []rawjson.Value{answer})
	} else {
		cs.toClient(answer)
	}
}

// gather passes a batch's answers on once it has them all.
func (cs *calls) gather(b *batch, answers []rawjson.Value) {
	for _, answer := range answers {
		b.answers = append(b.answers, answer.Clone())
	}
	if b.open == 0 && len(b.answers) > 0 {
		cs.toClient(rawjson.Array(b.answers...))
		b.answers = nil
	}
}

func (cs *calls) inOrder() []*call {
	return slices.SortedFunc(maps.Values(cs.byID), func(a, b *call) int { return cmp.Compare(a.turn, b.turn) })
}
