// Package batch serves an array of messages, which revision 2025-03-26 allows.
package batch

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// maxMessages is how many messages a batch may hold.
	maxMessages = 1000
	// largestAnswers is how many of the largest messages its answers may add up to.
	largestAnswers = 2
)

// A batch collects the answers, and passes them on as one.
type batch struct {
	held  *backlog.Account
	limit int

	mu        sync.Mutex
	responder gateway.Responder
	// size is what the answers hold of the session's account.
	size    int
	open    int
	answers []rawjson.Value
}

// Handle is [gateway.Session.Handle] for a valid JSON array. The responder is always
// finished: with nil, if there was nothing to answer.
func Handle(g *gateway.Gateway, s *gateway.Session, array rawjson.Value, responder gateway.Responder) {
	var elements []rawjson.Value
	for element := range array.Elements() {
		elements = append(elements, element)
		if len(elements) > maxMessages {
			break
		}
	}
	if len(elements) == 0 || len(elements) > maxMessages {
		responder.Finish(jsonrpc.ErrorResponse(nil, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "a batch holds 1 to %d messages", maxMessages)).Raw)
		return
	}
	b := &batch{held: s.Held(), limit: largestAnswers * g.MaxMessageSize(), responder: responder, open: len(elements)}
	for _, element := range elements {
		msg, err := jsonrpc.ParseStrict(element)
		if err != nil {
			b.Finish(jsonrpc.ErrorResponse(msg.ID, err).Raw)
			continue
		}
		s.Handle(msg, b)
		if !msg.IsRequest() {
			b.Finish(nil)
		}
	}
}

func (b *batch) Send(msg []byte) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.responder.Send(msg)
}

func (b *batch) Finish(answer []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if answer != nil {
		if b.size+len(answer) > b.limit || !b.held.Reserve(len(answer)) {
			tooLarge := fmt.Errorf("the request was served, but the answers to its batch are over the limit of %d bytes; send it alone", b.limit)
			answer = jsonrpc.ErrorResponse(jsonrpc.OutlineID(answer), tooLarge).Raw
		} else {
			b.size += len(answer)
		}
		b.answers = append(b.answers, slices.Clone(answer))
	}
	if b.open--; b.open > 0 {
		return
	}
	defer b.held.Release(b.size)
	if len(b.answers) == 0 {
		b.responder.Finish(nil)
	} else {
		b.responder.Finish(rawjson.Array(b.answers...))
	}
}
