package jsonrpc

import (
	"errors"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxIDSize bounds the id that is kept for each request in flight.
const maxIDSize = 1024

// Read checks what a client has sent: one message, or a batch of which only Raw
// is set. Beside an [*Error] it returns the message's id, if that could be read,
// so that its sender is not left waiting.
func Read(data []byte) (Message, error) {
	var found [6]rawjson.Value
	members := picker{names: []string{"jsonrpc", "id", "method", "params", "result", "error"}, found: found[:]}
	raw, err := rawjson.Walk(data, members.take)
	switch {
	case errors.Is(err, rawjson.ErrTooDeep):
		return Message{ID: OutlineID(data)}, &Error{Code: CodeInvalidRequest, Message: err.Error()}
	case err != nil:
		return Message{}, &Error{Code: CodeParseError, Message: "Parse error: " + err.Error()}
	case raw.IsArray():
		return Message{Raw: raw}, nil
	case !raw.IsObject():
		return Message{}, errNoObject()
	case members.ambiguous != 0:
		return Message{}, members.err()
	}

	version, m := found[0], Message{Raw: raw, ID: found[1], Method: found[2].Text(), Params: found[3], Result: found[4], Error: found[5]}
	nullResponse := m.IsResponse() && !m.ID.Exists()
	switch answers := m.Result != nil || m.Error != nil; {
	case m.ID != nil && !nullResponse && !isID(m.ID):
		return Message{}, Errorf(CodeInvalidRequest, "id must be a string or a number, of at most %d bytes", maxIDSize)
	case !version.Is("2.0"):
		return m, Errorf(CodeInvalidRequest, `jsonrpc must be "2.0"`)
	case m.IsResponse() != answers:
		return m, Errorf(CodeInvalidRequest, "a message must have either a method, or a result or an error")
	case m.Params.Exists() && !m.Params.IsObject():
		return m, Errorf(CodeInvalidRequest, "params must be an object")
	}
	return m, nil
}

// ParseStrict is [Read] where there can be no batch, as inside one.
func ParseStrict(raw rawjson.Value) (Message, error) {
	if raw.IsArray() {
		return Message{}, errNoObject()
	}
	return Read(raw)
}

func errNoObject() error { return Errorf(CodeInvalidRequest, "a JSON-RPC message must be an object") }

func isID(id rawjson.Value) bool { return len(id) <= maxIDSize && (id.IsString() || id.IsNumber()) }

// OutlineID returns the id at either end of a message, if a sound one is there.
func OutlineID(data []byte) rawjson.Value {
	id, err := rawjson.Validate(Outline(data).ID)
	if err != nil || !isID(id) {
		return nil
	}
	return id
}
