package jsonrpc

import (
	"errors"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// worthKeeping is the size up to which an answer is hardly larger than an error.
const worthKeeping = 1 << 10

var errDiscarded = errors.New("the call ran, but its result was discarded: too much of what the host sent earlier is still unread")

// Discarded returns what to send in place of an answer, or a batch of them, for
// which a client's backlog has no room.
func Discarded(answer rawjson.Value) rawjson.Value {
	if len(answer) <= worthKeeping {
		return answer
	}
	if !answer.IsArray() {
		return ErrorResponse(Split(answer).ID, errDiscarded).Raw
	}
	var answers []rawjson.Value
	for element := range answer.Elements() {
		answers = append(answers, Discarded(element))
	}
	return rawjson.Array(answers...)
}
