package gateway

import (
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxBatch is how many messages a batch may hold.
const maxBatch = 1000

// A batch collects the answers to an array of messages, which revision
// 2025-03-26 allows, and passes them on as one.
type batch struct {
	mu        sync.Mutex
	responder Responder
	open      int
	answers   []rawjson.Value
}

// HandleBatch is [Session.Handle] for a valid JSON array. The responder is always
// finished: with nil, if there was nothing to answer.
func (s *Session) HandleBatch(array rawjson.Value, responder Responder) {
	var elements []rawjson.Value
	for element := range array.Elements() {
		elements = append(elements, element)
		if len(elements) > maxBatch {
			break
		}
	}
	if len(elements) == 0 || len(elements) > maxBatch {
		responder.Finish(jsonrpc.ErrorResponse(nil, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "a batch holds 1 to %d messages", maxBatch)).Raw)
		return
	}
	b := &batch{responder: responder, open: len(elements)}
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
		b.answers = append(b.answers, slices.Clone(answer))
	}
	b.open--
	switch {
	case b.open > 0:
	case len(b.answers) == 0:
		b.responder.Finish(nil)
	default:
		b.responder.Finish(rawjson.Array(b.answers...))
	}
}
