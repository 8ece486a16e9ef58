package jsonrpc

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// The error codes of JSON-RPC.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternalError  = -32603
)

// An Error is the error member of a response.
type Error struct {
	Code    int64
	Message string
	Data    rawjson.Value
}

// Errorf returns an Error with a formatted message.
func Errorf(code int64, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Err returns a response's error as an [*Error], or nil if it has none.
func (m Message) Err() error {
	if !m.Error.Exists() {
		return nil
	}
	code, _ := m.Error.Get("code").Int()
	// Some servers send a bare string, or an object with no message.
	message := cmp.Or(m.Error.Get("message").Text(), m.Error.Text(), fmt.Sprintf("%.200s", m.Error))
	return &Error{Code: code, Message: message, Data: m.Error.Get("data").Clone()}
}

// Code returns the code of the [*Error] that err wraps, or 0.
func Code(err error) int64 {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// ErrorResponse builds the response that reports err: an internal error,
// unless err wraps an [*Error]. A nil id becomes null.
func ErrorResponse(id rawjson.Value, err error) Message {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = &Error{Code: CodeInternalError}
	}
	if id == nil {
		id = rawjson.Value("null")
	}
	body := rawjson.Object("code", rawjson.Int(e.Code)).With("message", rawjson.String(err.Error())).With("data", e.Data)
	return Split(rawjson.Value(envelope).With("id", id).With("error", body))
}
