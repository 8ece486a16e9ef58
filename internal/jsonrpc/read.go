package jsonrpc

import (
	"errors"

	"github.com/mcpherd/mcpherd/internal/rawjson"
)

// Read checks that a client has sent one JSON value. It fails with an [*Error].
func Read(data []byte) (rawjson.Value, error) {
	value, err := rawjson.Validate(data)
	switch {
	case errors.Is(err, rawjson.ErrTooDeep):
		return nil, &Error{Code: CodeInvalidRequest, Message: err.Error()}
	case err != nil:
		return nil, &Error{Code: CodeParseError, Message: "Parse error: " + err.Error()}
	}
	return value, nil
}

// SalvageID returns the id of a request that is too deep to read,
// so that its sender is not left waiting. For one that is not JSON it returns nil.
func SalvageID(data []byte) rawjson.Value {
	if _, err := rawjson.Validate(data); !errors.Is(err, rawjson.ErrTooDeep) {
		return nil
	}
	return OutlineID(data)
}

// OutlineID returns the id at either end of a message, if a sound one is there.
func OutlineID(data []byte) rawjson.Value {
	id, err := rawjson.Validate(Outline(data).ID)
	if err != nil || len(id) > maxIDSize || !id.IsString() && !id.IsNumber() {
		return nil
	}
	return id
}
