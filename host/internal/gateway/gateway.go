// Package gateway is the MCP server that clients see. A [Session] is one client:
// it answers what the catalogue can answer, and takes each other request to the
// right server, in order of arrival and on a goroutine of its own.
//
// Messages from either side are lent: what is kept is cloned.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pins"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// sessionMessages is how many of the largest messages a session's unanswered
	// requests may add up to.
	sessionMessages = 4
	// roomPatience is how long a client is held up while nothing gets answered.
	roomPatience = 5 * time.Second
)

var (
	// ErrClosed is returned by a gateway that has been closed.
	ErrClosed = errors.New("the host is shutting down")
	// ErrUnknownServer is returned for a name that the client has no server by.
	ErrUnknownServer = pool.ErrUnknownServer
	// ErrUnknownProfile is returned for a profile that the configuration lacks.
	ErrUnknownProfile = errors.New("unknown profile")
)

// A Gateway serves any number of clients from one set of servers.
type Gateway struct {
	// Pool holds the servers' instances.
	Pool *pool.Pool
	Pins *pins.Store
	// Hook, if set before the first session, stands around each call.
	Hook shared.CallHook

	logger   hclog.Logger
	observer shared.Observer
	tables   *routing.Cache
	// held counts the bytes of all sessions' unanswered requests.
	held     *backlog.Budget
	life     context.Context
	end      context.CancelCauseFunc
	stopping atomic.Bool
	// calls counts their goroutines, which outlast the request if that is cancelled.
	calls   atomic.Int64
	servers atomic.Pointer[resolve.Servers]

	// reloading is held through a reload. It guards eager, which says that
	// StartEager was called, and is due again after each.
	reloading sync.Mutex
	eager     bool

	mu          sync.Mutex
	sessions    map[*Session]struct{}
	lastSession uint64
}

// New returns a gateway. It starts no server.
func New(servers *resolve.Servers, options backend.Options) *Gateway {
	g := &Gateway{Pool: pool.New(options), logger: options.Logger, observer: options.Observer, tables: routing.NewCache(), sessions: map[*Session]struct{}{}}
	g.servers.Store(servers)
	g.held = backlog.NewBudget(func() int { return sessionMessages * g.MaxMessageSize() }, roomPatience)
	g.life, g.end = context.WithCancelCause(context.Background())
	g.Pins = pins.NewStore(g.life, servers.StateDir, g.followPins)
	return g
}

// Servers returns the configuration in force.
func (g *Gateway) Servers() *resolve.Servers { return g.servers.Load() }

// MaxMessageSize is the largest message that a client may send.
func (g *Gateway) MaxMessageSize() int {
	return max(config.DefaultMaxMessageSize, g.Servers().MaxMessageSize(""))
}

// RequestLimit is the largest message that a client of one server, or with no
// name of all servers, could have passed on.
func (g *Gateway) RequestLimit(name string) int {
	return cmp.Or(g.Servers().MaxMessageSize(name), g.MaxMessageSize())
}

// Names lists the servers that a client could ask for, or says why it cannot be served.
func (g *Gateway) Names(client Client) (names []string, err error) {
	servers := g.Servers()
	if client.Profile != "" && servers.Profiles[client.Profile] == nil {
		return nil, fmt.Errorf("%w: %q; there are %q", ErrUnknownProfile, client.Profile, slices.Sorted(maps.Keys(servers.Profiles)))
	}
	for _, server := range servers.VisibleTo(resolve.Client{Dir: client.Dir, Profile: client.Profile}) {
		names = append(names, server.Name)
	}
	if client.Server == "" || slices.Contains(names, client.Server) {
		return names, nil
	}
	switch elsewhere := servers.WorkspacesOf(client.Server, client.Profile); {
	case len(elsewhere) > 0:
		return nil, fmt.Errorf("%w: %q is only for the workspaces %q; here there are %q", ErrUnknownServer, client.Server, elsewhere, names)
	case client.Profile != "":
		return nil, fmt.Errorf("%w: %q; the profile %q has %q", ErrUnknownServer, client.Server, client.Profile, names)
	}
	return nil, fmt.Errorf("%w: %q; there are %q", ErrUnknownServer, client.Server, names)
}

// Err is [ErrClosed] once the gateway has begun to close, and nil until then.
func (g *Gateway) Err() error { return context.Cause(g.life) }

// Stop is [pool.Pool.Stop] for the servers in force.
func (g *Gateway) Stop(ctx context.Context, name string, restart bool) error {
	if err := g.Err(); err != nil {
		return err
	}
	return g.Pool.Stop(ctx, g.Servers().All, name, restart)
}

// Check starts a client's one server, and returns how many tools it offers.
func (g *Gateway) Check(ctx context.Context, client Client) (tools int, err error) {
	if client.Server == "" {
		return 0, fmt.Errorf("%w: none was named", ErrUnknownServer)
	}
	s, err := g.Open(client)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	s.greet(mcp.LegacyClient(nil))
	for _, h := range s.currentView().handles {
		err = h.Backend().Wake(ctx)
	}
	return len(slices.Collect(s.currentView().table.List(mcp.Tools).Elements())), err
}

func (g *Gateway) currentSessions() []*Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.sessions))
}
