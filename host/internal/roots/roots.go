// Package roots keeps a client's answer to roots/list, and knows which answer is the latest.
package roots

import (
	"context"
	"sync"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Tracker holds one client's roots. Its zero value has none.
type Tracker struct {
	mu     sync.Mutex
	answer jsonrpc.Message
	fresh  bool
	// asking is the latest request; nil if there has been none since a change.
	asking *Request
}

// A Request is one asking of the client.
type Request struct {
	// Settled ends once an answer is in force, or the request is overtaken.
	Settled context.Context
	settle  context.CancelFunc
	// heard is guarded by Tracker.mu.
	heard bool
}

// Current returns the answer, which is empty if there is none.
func (t *Tracker) Current() jsonrpc.Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answer
}

// Fresh reports whether an answer is in force, and has not been withdrawn.
func (t *Tracker) Fresh() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fresh
}

// Begin returns the request under way, and whether it is a new one.
func (t *Tracker) Begin() (asking *Request, isNew bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if isNew = t.asking == nil; isNew {
		t.asking = &Request{}
		t.asking.Settled, t.asking.settle = context.WithCancel(context.Background())
	}
	return t.asking, isNew
}

// Set takes an answer, which is in force once apply has returned. heard says that it is the
// client's own. One that was overtaken is dropped: roots that were withdrawn must not come back.
func (t *Tracker) Set(asking *Request, answer jsonrpc.Message, heard bool, apply func()) {
	t.mu.Lock()
	if t.asking != asking || asking.heard && !heard {
		t.mu.Unlock()
		return
	}
	t.answer, asking.heard = jsonrpc.Split(answer.WithID(rawjson.Int(0))), heard
	t.mu.Unlock()
	apply()

	t.mu.Lock()
	defer t.mu.Unlock()
	t.fresh = t.fresh || t.asking == asking
	asking.settle()
}

// Withdraw forgets the answer. Those who wait for the request under way are woken
// after askAgain, so that they find its successor.
func (t *Tracker) Withdraw(askAgain func()) {
	t.mu.Lock()
	overtaken := t.asking
	t.answer, t.fresh, t.asking = jsonrpc.Message{}, false, nil
	t.mu.Unlock()
	askAgain()
	if overtaken != nil {
		overtaken.settle()
	}
}
