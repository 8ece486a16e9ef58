package jsonrpc

import (
	"errors"
	"iter"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Large is the size from which a server's result is routed by its head and
// tail, and not read through.
const Large = 32 << 10

// Split takes apart a message that is known to be valid.
func Split(raw rawjson.Value) Message {
	m := Message{Raw: raw}
	for name, value := range raw.Members() {
		m.take(name, value)
	}
	return m
}

func (m *Message) take(name, value rawjson.Value) {
	switch string(name.Unquoted()) {
	case "id":
		m.ID = value
	case "method":
		m.Method = value.Text()
	case "params":
		m.Params = value
	case "result":
		m.Result = value
	case "error":
		m.Error = value
	}
}

// ParseLenient reads a message from a server. Anything that can be routed will
// do, and a [Large] result is not read through.
func ParseLenient(data []byte) (Message, error) {
	if len(data) >= Large {
		if m := Outline(data); m.ID != nil && m.IsResponse() && m.Result.IsObject() && m.Result[len(m.Result)-1] == '}' {
			return m, nil
		}
	}
	var m Message
	raw, err := rawjson.Walk(data, m.take)
	if err != nil {
		return Message{}, err
	}
	m.Raw = raw
	answers := m.ID != nil && (m.Result != nil || m.Error != nil)
	// JSON logs have methods and ids too, but do not call themselves JSON-RPC.
	if m.IsResponse() && !answers || !m.IsResponse() && raw.Get("jsonrpc") == nil {
		return Message{}, errors.New("not a JSON-RPC message")
	}
	return m, nil
}

// Outline reads a message by its head and tail alone. Its id is nil if it is
// not to be found there, once.
func Outline(data []byte) Message {
	m := Message{Raw: data}
	for name, value := range m.Raw.Edges() {
		if m.ID != nil && name.Is("id") {
			return Message{Raw: data}
		}
		m.take(name, value)
	}
	return m
}

// Unbatch yields the elements of a valid batch, or else data itself.
func Unbatch(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if rawjson.Value(data).IsArray() {
			if batch, err := rawjson.Validate(data); err == nil {
				for element := range batch.Elements() {
					if !yield(element) {
						break
					}
				}
				return
			}
		}
		yield(data)
	}
}
