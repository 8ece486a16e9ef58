// Package jsonrpc takes JSON-RPC 2.0 messages apart and puts them together,
// as raw bytes.
package jsonrpc

import (
	"sync"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Message is a request, a notification or a response. Its parts share the
// memory of Raw.
type Message struct {
	Raw rawjson.Value
	// ID is nil for a notification.
	ID rawjson.Value
	// Method is empty for a response.
	Method string
	Params rawjson.Value
	Result rawjson.Value
	Error  rawjson.Value
}

// IsRequest reports whether m expects an answer.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID.Exists() }

// IsResponse reports whether m is an answer.
func (m Message) IsResponse() bool { return m.Method == "" }

// IsBatch reports whether m is an array of messages, as [Read] returns one.
func (m Message) IsBatch() bool { return m.Raw.IsArray() }

// Clone returns a copy that outlives the buffer that m was read into.
func (m Message) Clone() Message {
	raw := m.Raw.Clone()
	return Message{
		Raw: raw, Method: m.Method,
		ID: m.ID.In(m.Raw, raw), Params: m.Params.In(m.Raw, raw), Result: m.Result.In(m.Raw, raw), Error: m.Error.In(m.Raw, raw),
	}
}

// WithID returns a copy of the message's text with another id.
func (m Message) WithID(id rawjson.Value) rawjson.Value {
	return m.Raw.AppendReplaced(nil, m.ID, id)
}

// WithParams returns a copy of the message with other params.
func (m Message) WithParams(params rawjson.Value) Message {
	return Split(m.Raw.Set(params, "params"))
}

// buffers spares each large result an allocation, which would cost more than
// relaying it does.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// LendWithID calls use with what [Message.WithID] would return, in a buffer
// that is reused afterwards.
func (m Message) LendWithID(id rawjson.Value, use func([]byte)) {
	buf := buffers.Get().(*[]byte)
	*buf = m.Raw.AppendReplaced((*buf)[:0], m.ID, id)
	use(*buf)
	buffers.Put(buf)
}

const envelope = `{"jsonrpc":"2.0"}`

// Request builds a request. params may be nil.
func Request(id rawjson.Value, method string, params rawjson.Value) Message {
	return Split(rawjson.Value(envelope).With("id", id).With("method", rawjson.String(method)).With("params", params))
}

// Notification builds a notification. params may be nil.
func Notification(method string, params rawjson.Value) Message {
	return Request(nil, method, params)
}

// Response builds a successful response.
func Response(id, result rawjson.Value) Message {
	return Split(rawjson.Value(envelope).With("id", id).With("result", result))
}

// Key returns the same text for all spellings of an id.
func Key(id rawjson.Value) string {
	if id.IsString() {
		return `"` + id.Text()
	}
	return string(id)
}
