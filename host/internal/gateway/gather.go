package gateway

import (
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// maxRounds is how often one call may be answered with a request for input.
	maxRounds = 100
	// maxInputHolds is how many unanswered rounds are remembered for a server.
	maxInputHolds = 256
	// emptyRoundPause spaces the retries that a server asks for without input.
	emptyRoundPause = 100 * time.Millisecond
)

// A gathering is one round in which a legacy client supplies a modern server's
// input: each input request becomes a request to the client, and once all are
// answered the call is sent again. It is guarded by exchange.mu.
type gathering struct {
	round     int
	state     rawjson.Value
	responses rawjson.Value
	missing   int
	timer     *time.Timer
}

func (x *exchange) gatherInput(result rawjson.Value) {
	g := &gathering{round: 1, state: result.Get("requestState")}
	requests := result.Get("inputRequests")
	for range requests.Members() {
		g.missing++
	}
	x.mu.Lock()
	if x.gathering != nil {
		g.round = x.gathering.round + 1
	}
	via, empty := x.request, g.missing == 0
	x.gathering = g
	if empty {
		g.timer = time.AfterFunc(emptyRoundPause, func() { x.sendInput(g) })
	} else {
		g.timer = time.AfterFunc(x.share.server.Timeout, func() {
			x.Refuse(fmt.Errorf("the client did not answer its request for input within %s (timeout)", x.share.server.Timeout))
		})
	}
	x.mu.Unlock()
	if via == nil || g.round > maxRounds {
		x.Refuse(fmt.Errorf("it asked for input more than %d times", maxRounds))
		return
	}

	for key, input := range requests.Members() {
		if err := x.askForInput(g, key.Text(), input, via); err != nil {
			x.Refuse(err)
			return
		}
	}
}

func (x *exchange) askForInput(g *gathering, key string, input rawjson.Value, via *request) error {
	method, params := input.Get("method").Text(), input.Get("params")
	if capability := mcp.CapabilityFor(method); !x.original.client.Can(capability) {
		return fmt.Errorf("it asked for %q, which the client does not support", method)
	}
	if params.Get("mode").Is("url") && params.Get("elicitationId") == nil {
		params = params.With("elicitationId", rawjson.String(key)) // The legacy revision requires one.
	}
	return x.session.ask(&ask{original: jsonrpc.Request(rawjson.Int(0), method, params), gathering: g, answered: func(answer jsonrpc.Message) {
		if err := answer.Err(); err != nil {
			x.Refuse(fmt.Errorf("the client refused its %s: %w", method, err))
			return
		}
		x.mu.Lock()
		g.responses = g.responses.With(key, answer.Result)
		g.missing--
		complete := g.missing == 0
		x.mu.Unlock()
		if complete {
			g.timer.Stop()
			x.sendInput(g)
		}
	}}, via)
}

func (x *exchange) sendInput(g *gathering) {
	params := x.original.Params.Delete("inputResponses").Delete("requestState")
	x.send(x.original.WithParams(params.With("inputResponses", g.responses).With("requestState", g.state)))
}

// abandon stops waiting for the client. g may be nil.
func (g *gathering) abandon(x *exchange) {
	if g != nil {
		g.timer.Stop()
		x.session.withdrawAsks(func(a *ask) bool { return a.gathering == g }, nil)
	}
}

// holdForInput keeps a modern server up while a modern client gathers its input.
func (sh *share) holdForInput() {
	release := sh.instance.Hold(sh.server.Timeout)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.inputHolds = append(sh.inputHolds[max(0, len(sh.inputHolds)+1-maxInputHolds):], release)
}

// continuesInput reports whether msg brings input that the server is waiting for.
func (sh *share) continuesInput(msg jsonrpc.Message) bool {
	if msg.Params.Get("inputResponses") == nil && msg.Params.Get("requestState") == nil {
		return false
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	last := len(sh.inputHolds) - 1
	if last >= 0 {
		// By then the continuation is in flight, and holds the server itself.
		time.AfterFunc(emptyRoundPause, sh.inputHolds[last])
		sh.inputHolds = sh.inputHolds[:last]
	}
	return last >= 0
}
