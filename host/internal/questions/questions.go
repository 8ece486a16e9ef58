// Package questions keeps the requests of servers that a legacy client has yet to answer.
package questions

import (
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// maxOpen is how many a client may be left to answer at once.
const maxOpen = 1000

// A Table holds one client's, by the ids that it knows them by. Its zero value is empty.
type Table struct {
	mu     sync.Mutex
	open   map[int64]backend.Question
	last   int64
	closed bool
}

// SkipIDs has the ids begin far on, so that a late answer to an earlier host's request
// cannot pass for one to ours.
func (t *Table) SkipIDs() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = 1<<20 + rand.Int64N(1<<30)
}

// Add gives a question its id, unless the client has gone or has too many.
func (t *Table) Add(q backend.Question) (id int64, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || len(t.open) >= maxOpen {
		return 0, false
	}
	if t.open == nil {
		t.open = map[int64]backend.Question{}
	}
	t.last++
	t.open[t.last] = q
	return t.last, true
}

// Take removes a question, and reports whether it was open.
func (t *Table) Take(id int64) (backend.Question, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q, open := t.open[id]
	delete(t.open, id)
	return q, open
}

// Answer passes the client's response to the server that asked.
func (t *Table) Answer(response jsonrpc.Message) {
	id, _ := response.ID.Int()
	if q, open := t.Take(id); open {
		q.Reply(response)
	}
}

// Progress tells a server how the client is getting on with its question.
func (t *Table) Progress(msg jsonrpc.Message) {
	id, _ := msg.Params.Get(mcp.ProgressToken).Int()
	t.mu.Lock()
	q := t.open[id]
	t.mu.Unlock()
	if token := q.Params.Get(mcp.Meta, mcp.ProgressToken); token.Exists() {
		q.Reply(msg.WithParams(msg.Params.Set(token, mcp.ProgressToken)))
	}
}

// FailAll answers for a client that has gone.
func (t *Table) FailAll() {
	t.mu.Lock()
	open := t.open
	t.open, t.closed = nil, true
	t.mu.Unlock()
	for _, q := range open {
		q.Reply(jsonrpc.ErrorResponse(nil, errors.New("the client has gone")))
	}
}
