package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// discoverPatience is how long server/discover may go unanswered while there is
// still initialize to try.
const discoverPatience = 10 * time.Second

// An Era is a way to open a connection.
type Era int

// The eras.
const (
	Legacy Era = iota
	Modern
)

// errOtherEra marks a failure that the other era's opening might not have.
type errOtherEra struct{ error }

func (e errOtherEra) Unwrap() error { return e.error }

// Handshake tries the eras in turn, and returns the server's result of
// initialize or server/discover. self.Revision is the legacy one to ask for.
func (p *Peer) Handshake(ctx context.Context, self mcp.Client, eras ...Era) (rawjson.Value, error) {
	var failures []error
	for i, era := range eras {
		var identity rawjson.Value
		var err error
		if era == Modern {
			identity, err = p.discover(ctx, self, i < len(eras)-1)
		} else {
			identity, err = p.initialize(ctx, self)
		}
		if err == nil {
			p.server.Store(&catalog.Entry{Revision: p.Revision(), Identity: identity})
			return identity, nil
		}
		if _, other := errors.AsType[errOtherEra](err); !other {
			// The first refusal may be the whole story, and the end its sequel.
			return nil, errors.Join(append([]error{err}, failures...)...)
		}
		// Not wrapped: the server's error code is not an answer to any client.
		failures = append(failures, errors.New(err.Error()))
	}
	return nil, errors.Join(failures...)
}

func (p *Peer) initialize(ctx context.Context, self mcp.Client) (rawjson.Value, error) {
	p.self.Store(&mcp.Client{})
	identity, err := p.Request(ctx, mcp.Initialize, self.InitializeParams())
	if refused(err) {
		return nil, errOtherEra{fmt.Errorf("initialize was refused: %w", err)}
	} else if err != nil {
		return nil, err
	}

	self.Revision = identity.Get("protocolVersion").Text()
	if self.Revision == "" || self.Revision >= mcp.Modern {
		return nil, errOtherEra{fmt.Errorf("the answer to initialize names no revision that has it: %.200s", identity)}
	}
	p.self.Store(&self)
	p.Post(jsonrpc.Notification(mcp.Initialized, nil))
	return identity, nil
}

func (p *Peer) discover(ctx context.Context, self mcp.Client, hasFallback bool) (rawjson.Value, error) {
	self.Revision = mcp.Modern
	p.self.Store(&self)
	if hasFallback {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, discoverPatience, errOtherEra{errors.New("server/discover got no answer")})
		defer cancel()
	}
	identity, err := p.Request(ctx, mcp.Discover, nil)
	supported := identity.Get("supportedVersions")
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok && e.Code == mcp.CodeUnsupportedRevision {
		supported = e.Data.Get("supported")
		if includes(supported, mcp.Modern) {
			identity, err = p.Request(ctx, mcp.Discover, nil) // It says that it can, after all.
		}
	}

	switch {
	case err == nil && includes(supported, mcp.Modern):
		return identity, nil
	case supported.IsArray() && !slices.ContainsFunc(mcp.Revisions(), func(r string) bool { return includes(supported, r) }):
		return nil, fmt.Errorf("the server speaks only the revisions %.200s, and mcpherd none of them", supported)
	case err == nil:
		return nil, errOtherEra{errors.New("the answer to server/discover does not offer " + mcp.Modern)}
	case mcp.IsModernError(jsonrpc.Code(err)) && jsonrpc.Code(err) != mcp.CodeUnsupportedRevision:
		return nil, errors.New("server/discover was refused: " + err.Error())
	case refused(err):
		return nil, errOtherEra{fmt.Errorf("server/discover was refused: %w", err)}
	}
	return nil, err
}

// refused reports whether the server heard the request and did not want it. A
// need to log in, a throttle or an outage says nothing about its era.
func refused(err error) bool {
	if f, ok := errors.AsType[*shared.Failure](err); ok {
		return f.Kind == shared.Rejected
	}
	_, ok := errors.AsType[*jsonrpc.Error](err)
	return ok
}

func includes(array rawjson.Value, text string) bool {
	return slices.ContainsFunc(slices.Collect(array.Elements()), func(v rawjson.Value) bool { return v.Is(text) })
}
