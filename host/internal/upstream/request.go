package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// probePatience is how long each of the two probes of [Peer.Check] may take.
const probePatience = 10 * time.Second

// Request sends a request of the host's own, and waits for its result. The
// server's refusal is a [*jsonrpc.Error].
func (p *Peer) Request(ctx context.Context, method string, params rawjson.Value) (rawjson.Value, error) {
	if self := p.self.Load(); self.IsModern() {
		params = self.Stamp(params)
	}
	return p.request(ctx, method, params)
}

func (p *Peer) request(ctx context.Context, method string, params rawjson.Value) (rawjson.Value, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	call, err := p.Send(jsonrpc.Request(rawjson.Int(0), method, params), CallOptions{})
	if err != nil {
		return nil, p.plainCause(err)
	}
	defer call.Close()
	answer, err := call.Wait(ctx)
	if err != nil {
		return nil, p.plainCause(err)
	}
	// Even a large answer is read through: unlike a relayed one, it is kept and merged.
	raw, err := rawjson.Validate(answer.Raw)
	if err != nil {
		return nil, fmt.Errorf("the server's answer is unreadable: %w", err)
	}
	answer = jsonrpc.Split(raw)
	return answer.Result.Clone(), answer.Err()
}

// plainCause prefers how the server ended to what that did to our request.
func (p *Peer) plainCause(err error) error {
	if f, ok := errors.AsType[*shared.Failure](err); ok && f.Kind == shared.Unreachable && !p.Remote {
		select {
		case <-p.life.Done():
		case <-time.After(time.Second):
		}
	}
	if err != nil && p.life.Err() != nil && jsonrpc.Code(err) == 0 {
		return context.Cause(p.life)
	}
	return err
}

// Check fails if the server is dead, or has ended our session. Any message at
// all proves life; and since some healthy servers ignore ping, silence is put
// to a second test.
func (p *Peer) Check(ctx context.Context) error {
	first := mcp.Ping
	if p.IsModern() {
		first = mcp.Discover
	}
	heard := p.Heard()
	var err error
	for _, method := range []string{first, mcp.Tools.Method()} {
		probe, cancel := awake.WithTimeout(ctx, probePatience, fmt.Errorf("no answer within %s", probePatience))
		_, err = p.Request(probe, method, nil)
		cancel()
		failure, failed := errors.AsType[*shared.Failure](err)
		switch {
		case failed && failure.Kind == shared.SessionExpired:
			return err
		case p.Heard() != heard, failed && failure.Kind != shared.Unreachable:
			return nil
		}
	}
	return err
}
