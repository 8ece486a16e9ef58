package upstream

import (
	"context"
	"errors"
	"fmt"
	"regexp"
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
	identity, err := p.negotiate(ctx, self)
	switch {
	case refused(err):
		return nil, errOtherEra{fmt.Errorf("initialize was refused: %w", err)}
	case err != nil && ctx.Err() != nil && !p.Remote && p.Heard() == 0:
		// No probe tells the two apart: a header or a blank line kills some healthy servers.
		return nil, fmt.Errorf("%w: the server sent nothing; it is still starting, or waits for a Content-Length header, which MCP does not send", err)
	case err != nil:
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

// negotiate sends initialize. A server should answer a revision that it lacks with
// one that it has, but some refuse instead, and are asked for the others in turn.
func (p *Peer) negotiate(ctx context.Context, self mcp.Client) (rawjson.Value, error) {
	untried := slices.DeleteFunc(mcp.Revisions(), func(r string) bool { return r == self.Revision || r == mcp.Modern })
	identity, err := p.Request(ctx, mcp.Initialize, self.InitializeParams())
	for refusal := err; refused(refusal); {
		if untried = worthTrying(untried, refusal, self.Revision); len(untried) == 0 {
			break
		}
		self.Revision, untried = untried[0], untried[1:]
		if identity, refusal = p.Request(ctx, mcp.Initialize, self.InitializeParams()); refusal == nil {
			return identity, nil
		} else if !refused(refusal) {
			return nil, fmt.Errorf("initialize was refused: %s; then: %w", err.Error(), refusal)
		}
	}
	return identity, err
}

var (
	aboutRevisions = regexp.MustCompile(`(?i)version|revision|"supported"`)
	anyRevision    = regexp.MustCompile(`\b20\d\d-\d\d-\d\d\b`)
)

// worthTrying returns those of the revisions that a refusal of asked leaves hope
// for: the ones that it names, or all if it is about revisions and names no other.
func worthTrying(revisions []string, refusal error, asked string) []string {
	text := refusal.Error()
	if e, ok := errors.AsType[*jsonrpc.Error](refusal); ok {
		text += " " + string(e.Data)
	}
	named := slices.DeleteFunc(anyRevision.FindAllString(text, -1), func(r string) bool { return r == asked })
	if len(named) == 0 && aboutRevisions.MatchString(text) {
		return revisions
	}
	return slices.DeleteFunc(revisions, func(r string) bool { return !slices.Contains(named, r) })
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
