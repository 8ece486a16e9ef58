package http

import (
	"bytes"
	"context"
	"iter"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// A source is the request that a body or stream belongs to. The zero value
// stands for the standalone stream.
type source struct {
	seq uint64
	id  rawjson.Value
	// opening is set for a handshake, whose error the host repeats in its status and log.
	opening bool
}

// answer returns msg if it is the response to the request. An error without an
// id can only be about this request, and gets its id.
func (s source) answer(msg jsonrpc.Message) (rawjson.Value, bool) {
	switch {
	case s.id == nil || !msg.IsResponse():
		return nil, false
	case msg.ID.Exists():
		return msg.Raw, bytes.Equal(msg.ID, s.id) || s.id.IsString() && msg.ID.Is(s.id.Text())
	case msg.Error.IsObject() && msg.Raw.Get("jsonrpc").Exists():
		return msg.Raw.Set(s.id, "id"), true
	}
	return nil, false
}

// dispatch delivers a message or a batch, and reports whether the answer was
// among them. If so, data now belongs to the receiver.
//
// A response to any other request is dropped. That request ends on its own
// stream, and must not end twice.
func (c *conn) dispatch(ctx context.Context, from source, data []byte) (answered bool) {
	for msg := range c.messagesIn(data) {
		if !msg.IsResponse() {
			c.deliver(ctx, shared.Incoming{Seq: from.seq, Data: msg.Raw.Clone()})
		} else if answer, ok := from.answer(msg); ok && !answered {
			answered = true
			c.deliverAnswer(ctx, from, answer)
		} else {
			c.logf("ignoring a response from %s that is not on its request's stream", c.endpoint)
		}
	}
	return answered
}

func (c *conn) deliverAnswer(ctx context.Context, to source, answer rawjson.Value) {
	if to.opening {
		answer = c.endpoint.withoutEchoes(answer)
	}
	c.deliver(ctx, shared.Incoming{Seq: to.seq, Data: answer})
}

// messagesIn yields the message or the batch in a body or an event, and logs
// whatever else it holds.
func (c *conn) messagesIn(data []byte) iter.Seq[jsonrpc.Message] {
	data = bytes.TrimSpace(data)
	return func(yield func(jsonrpc.Message) bool) {
		if len(data) == 0 {
			return // Such an event only carries an id to resume from.
		}
		for element := range jsonrpc.Unbatch(data) {
			msg, err := jsonrpc.ParseLenient(element)
			if err != nil {
				c.logf("ignoring %d bytes from %s that are not a JSON-RPC message", len(element), c.endpoint)
			} else if !yield(msg) {
				return
			}
		}
	}
}
