// Package listener is the Streamable HTTP endpoint: /mcp for all servers as one,
// /mcp/<server> for each, and /healthz. Legacy clients get sessions; modern ones
// need none.
package listener

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Limits bound what clients can make the listener hold. Zero means the default.
type Limits struct {
	// Sessions is how many sessions may be open: 10,000.
	Sessions int
	// SessionIdle is how long one lasts with no request or stream open: 30 minutes.
	SessionIdle time.Duration
	// Stall is how long a client may take over each MiB that it sends or reads: 30 s.
	Stall time.Duration
	// Keepalive is the silence after which a stream gets a comment: 15 s.
	Keepalive time.Duration
	// Resume is how long a legacy client's broken stream waits for it: 2 minutes.
	Resume time.Duration
}

const (
	// unwantedBody is how long a body that we have no use for may take to arrive.
	// net/http reads it before it answers, so as to keep the connection.
	unwantedBody = time.Second
	// stallPatience tells a client that has stalled from one that is slow.
	stallPatience = 3 * time.Second
)

// A Handler serves a gateway over HTTP.
type Handler struct {
	// Metrics, if set, is served at /metrics, behind the same checks as /mcp.
	Metrics http.Handler
	// Identify, if set, says who a request that has passed those checks is from.
	Identify func(*http.Request) (gateway.Client, error)

	gateway *gateway.Gateway
	guard   guard
	limits  Limits
	// reading counts the bytes of the bodies that are being read.
	reading atomic.Int64
	// unread counts the bytes that wait for clients, and history those that are kept
	// in case they did not arrive.
	unread  *backlog.Budget
	history atomic.Int64

	// openingStateless keeps two first requests from opening one session twice.
	openingStateless sync.Mutex

	mu       sync.Mutex
	sessions map[string]*session
}

// New returns a handler. settings.Token must be set, unless NoAuth is.
func New(g *gateway.Gateway, settings config.Listener, limits Limits) *Handler {
	return &Handler{
		gateway: g, guard: newGuard(settings),
		limits: Limits{
			Sessions: cmp.Or(limits.Sessions, 10_000), SessionIdle: cmp.Or(limits.SessionIdle, 30*time.Minute),
			Stall: cmp.Or(limits.Stall, 30*time.Second), Keepalive: cmp.Or(limits.Keepalive, 15*time.Second),
			Resume: cmp.Or(limits.Resume, 2*time.Minute),
		},
		unread:   backlog.NewBudget(func() int { return 2 * g.MaxMessageSize() }, stallPatience),
		sessions: map[string]*session{},
	}
}

// A refusal is an error with the HTTP status that goes with it.
type refusal struct {
	status int
	error
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{status, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, format, args...)}
}

func errStopping() error { return refusal{http.StatusServiceUnavailable, mcp.NotRunError()} }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		// Whoever wants the body sets another.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(unwantedBody))
	}
	if r.URL.Path == "/healthz" {
		h.health(w)
		return
	}
	if id, err := h.route(w, r); err != nil {
		writeError(w, id, err)
	}
}

// route serves a request, or returns why not, with its JSON-RPC id if it has one.
func (h *Handler) route(w http.ResponseWriter, r *http.Request) (rawjson.Value, error) {
	if done, err := h.guard.check(w, r); done {
		return nil, err
	}
	if r.URL.Path == "/metrics" && h.Metrics != nil {
		h.Metrics.ServeHTTP(w, r)
		return nil, nil
	}
	as, err := h.clientOf(r)
	if err != nil {
		return nil, err
	}
	switch r.Method {
	case http.MethodPost:
		return h.post(w, r, as)
	case http.MethodGet:
		return nil, h.get(w, r, as)
	case http.MethodDelete:
		return nil, h.delete(w, r, as)
	}
	w.Header().Set("Allow", "GET, POST, DELETE")
	return nil, refuse(http.StatusMethodNotAllowed, "use POST")
}

func writeError(w http.ResponseWriter, id rawjson.Value, err error) {
	status := http.StatusBadRequest
	switch r, ok := errors.AsType[refusal](err); {
	case ok:
		status = r.status
	case errors.Is(err, gateway.ErrUnknownServer), errors.Is(err, gateway.ErrUnknownProfile):
		status = http.StatusNotFound
	case errors.Is(err, gateway.ErrClosed):
		status = http.StatusServiceUnavailable
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(jsonrpc.ErrorResponse(id, err).Raw) // The client may have gone.
}

// health needs no token and tells nothing, so that any prober can use it.
func (h *Handler) health(w http.ResponseWriter) {
	if !h.gateway.Admitting() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// EndStreams ends those that clients hold open, which would keep an HTTP server from
// shutting down.
func (h *Handler) EndStreams() {
	h.gateway.EndListeners()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.sessions {
		s.attach(nil)
	}
}
