package proxy

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/translate"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// maxRounds is how often one call may be answered with a request for input.
	maxRounds = 100
	// emptyRoundPause spaces the retries that a server asks for without input.
	emptyRoundPause = 100 * time.Millisecond
)

// gatherInput has a legacy client supply a modern server's input: each input
// request becomes a question, and once all are answered the call is sent again.
func (c *Call) gatherInput(ctx context.Context, answer jsonrpc.Message) (jsonrpc.Message, error) {
	original := c.target.Message
	for round := 1; answer.Result.Get("resultType").Is(mcp.InputRequired); round++ {
		if round > maxRounds {
			return answer, fmt.Errorf("it asked for input more than %d times", maxRounds)
		}
		result := answer.Result.Clone()
		c.lease.Return()
		responses, err := c.inputRound(ctx, result.Get("inputRequests"))
		if err != nil {
			return answer, err
		}
		params := original.Params.Delete("inputResponses").Delete("requestState").
			With("inputResponses", responses).With("requestState", result.Get("requestState"))
		if answer, err = c.exchange(ctx, original.WithParams(params)); err != nil {
			return answer, err
		}
	}
	return answer, nil
}

func (c *Call) inputRound(ctx context.Context, requests rawjson.Value) (responses rawjson.Value, err error) {
	timeout := c.target.Backend.Server().Timeout
	ctx, cancel := awake.WithTimeout(ctx, timeout, fmt.Errorf("the client did not answer its request for input within %s (timeout)", timeout))
	defer cancel()

	type reply struct {
		key, method string
		answer      jsonrpc.Message
	}
	asked := 0
	for range requests.Members() {
		asked++
	}
	replies := make(chan reply, asked)
	for key, input := range requests.Members() {
		question := translate.Question(key.Text(), input)
		if needed := mcp.FeaturesFor(question.Method, question.Params); needed == 0 || needed&^c.hello.Features() != 0 {
			return nil, fmt.Errorf("it asked for %q, which the client does not support", cmp.Or(needed.String(), question.Method))
		}
		withdraw, err := c.first.Ask(backend.Question{Message: question, Reply: func(msg jsonrpc.Message) {
			if msg.IsResponse() {
				replies <- reply{key.Text(), question.Method, msg.Clone()}
			}
		}})
		if err != nil {
			return nil, err
		}
		defer withdraw(nil)
	}
	if asked == 0 {
		awake.Sleep(ctx, emptyRoundPause)
	}
	for range asked {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%v", context.Cause(ctx)) //nolint:errorlint // It must not pass for a call that was not sent.
		case r := <-replies:
			if err := r.answer.Err(); err != nil {
				return nil, fmt.Errorf("the client refused its %s: %w", r.method, err)
			}
			responses = responses.With(r.key, r.answer.Result)
		}
	}
	return responses, nil
}
