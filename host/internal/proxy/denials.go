package proxy

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/translate"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxDenials is how many a failed call names, the latest.
const maxDenials = 5

// explain adds to a failure what the server's sandbox has refused since the call
// began. The server itself tends to say no more than "fetch failed".
func (c *Call) explain(began time.Time, answer jsonrpc.Message, err error) (jsonrpc.Message, error) {
	if !c.lease.Sandboxed() || err == nil && !answer.Error.Exists() && !mayBeToolError(answer) {
		return answer, err
	}
	denials := c.lease.DeniedSince(began)
	if len(denials) == 0 {
		return answer, err
	}
	note := "mcpherd: " + strings.Join(denials[max(0, len(denials)-maxDenials):], "\nmcpherd: ")
	if err != nil {
		return answer, fmt.Errorf("%w\n%s", err, note)
	}
	if raw, err := rawjson.Validate(answer.Raw); err == nil {
		answer = jsonrpc.Split(translate.NoteFailure(raw, note))
	}
	return answer, nil
}

// mayBeToolError spares a large result the reading: a failure's is small.
func mayBeToolError(answer jsonrpc.Message) bool {
	const largest = 1 << 20
	return len(answer.Raw) <= largest && string(answer.Result.Get("isError")) == "true"
}
