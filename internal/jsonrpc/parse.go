package jsonrpc

import (
	"bytes"
	"errors"
	"iter"
	"unicode/utf8"

	"github.com/mcpherd/mcpherd/internal/rawjson"
)

// Large is the size from which a server's result is routed by its head and
// tail, and not read through.
const Large = 32 << 10

// maxIDSize bounds the id that is kept for each request in flight.
const maxIDSize = 1024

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

// ParseStrict checks one valid JSON value as a message from a client. Beside
// an [*Error] it returns the message's id, if that could be read.
func ParseStrict(raw rawjson.Value) (Message, error) {
	if !raw.IsObject() {
		return Message{}, Errorf(CodeInvalidRequest, "a JSON-RPC message must be an object")
	}
	var found [6]rawjson.Value
	if err := Pick(raw, found[:], "jsonrpc", "id", "method", "params", "result", "error"); err != nil {
		return Message{}, err
	}
	version, m := found[0], Message{Raw: raw, ID: found[1], Method: found[2].Text(), Params: found[3], Result: found[4], Error: found[5]}
	nullResponse := m.IsResponse() && !m.ID.Exists()
	if m.ID != nil && !nullResponse && (!m.ID.IsString() && !m.ID.IsNumber() || len(m.ID) > maxIDSize) {
		return Message{}, Errorf(CodeInvalidRequest, "id must be a string or a number, of at most %d bytes", maxIDSize)
	}
	switch answers := m.Result != nil || m.Error != nil; {
	case !version.Is("2.0"):
		return m, Errorf(CodeInvalidRequest, `jsonrpc must be "2.0"`)
	case m.IsResponse() != answers:
		return m, Errorf(CodeInvalidRequest, "a message must have either a method, or a result or an error")
	case m.Params.Exists() && !m.Params.IsObject():
		return m, Errorf(CodeInvalidRequest, "params must be an object")
	}
	return m, nil
}

// Unambiguous fails if the object has one of the names twice or in another
// case. Parsers disagree about those, so a server could act on another tool or
// id than the one that we checked.
func Unambiguous(object rawjson.Value, names ...string) error { return Pick(object, nil, names...) }

// Pick is [Unambiguous] that also stores, in the same pass, the values of as many
// of the names as found has room for.
func Pick(object rawjson.Value, found []rawjson.Value, names ...string) error {
	var seen uint64
	for quoted, value := range object.Members() {
		member := quoted.Unquoted()
		for i, name := range names {
			// The first two tests are quick ways to fail the third.
			if len(member) < len(name) || member[0]|0x20 != name[0]|0x20 && member[0] < utf8.RuneSelf || !bytes.EqualFold(member, []byte(name)) {
				continue
			}
			if string(member) != name || seen&(1<<i) != 0 {
				return Errorf(CodeInvalidRequest, "member %q must appear once, spelled so", name)
			}
			seen |= 1 << i
			if i < len(found) {
				found[i] = value
			}
			break
		}
	}
	return nil
}

// ParseLenient reads a message from a server. Anything that can be routed will
// do, and a [Large] result is not read through.
func ParseLenient(data []byte) (Message, error) {
	if len(data) >= Large {
		if m := Outline(data); m.ID != nil && m.IsResponse() && m.Result.IsObject() && m.Result[len(m.Result)-1] == '}' {
			return m, nil
		}
	}
	raw, err := rawjson.Validate(data)
	if err != nil {
		return Message{}, err
	}
	m := Split(raw)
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
