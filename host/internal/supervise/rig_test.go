package supervise_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/host/internal/upstream/upstreamtest"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	connectTimeout = time.Minute
	callTimeout    = 5 * time.Minute
	tick           = time.Millisecond
)

var errBroken = errors.New("exit status 1")

// A behaviour is how the next server starts, runs and stops.
type behaviour struct {
	startTakes, stopTakes time.Duration
	measureTakes          time.Duration
	startErr, stopErr     error
	memory                uint64
	// script takes the requests after the handshake.
	script upstreamtest.Script
}

// A rig is an instance on a fake clock. It fails the test if two of its servers
// ever overlap, or if one is left running.
type rig struct {
	*supervise.Instance
	t     *testing.T
	looks atomic.Int64

	mu        sync.Mutex
	behaviour behaviour
	conn      *upstreamtest.Conn
	starts    int
	stops     []string
}

// A setup is what a test chooses of an instance.
type setup struct {
	Policies  supervise.Policies
	Limits    shared.Limits
	Keepalive time.Duration
	MaxCalls  int
	Eager     bool
}

func (s setup) settings() supervise.Settings {
	s.Limits.CallTimeout = callTimeout
	return supervise.Settings{Limits: s.Limits, ConnectTimeout: connectTimeout, Keepalive: s.Keepalive, MaxCalls: s.MaxCalls, Eager: s.Eager}
}

func onFakeClock(t *testing.T, chosen setup, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		config := supervise.Config{Name: "test", Logger: hclog.NewNullLogger(), Policies: chosen.Policies}
		config.NewServer = func() supervise.Server { return &server{rig: r} }
		p := &config.Policies
		p.Idle = cmp.Or[shared.IdlePolicy](p.Idle, shared.IdleTimeout{})
		p.Lifecycle = cmp.Or[shared.LifecyclePolicy](p.Lifecycle, shared.Recycle{})
		p.Restart = cmp.Or[shared.RestartPolicy](p.Restart, shared.Backoff{})
		r.Instance = supervise.New(config, chosen.settings())
		defer func() {
			r.Close("shutdown")
			r.Wait()
			if starts, stops := r.history(); starts != len(stops) {
				t.Errorf("%d starts, but the stops were %q", starts, stops)
			}
		}()
		test(r)
	})
}

func limited(limits shared.Limits) setup { return setup{Limits: limits} }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) behave(b behaviour) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.behaviour = b
}

func (r *rig) current() (behaviour, *upstreamtest.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.behaviour, r.conn
}

func (r *rig) history() (starts int, stops []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.starts, slices.Clone(r.stops)
}

func (r *rig) crash() {
	_, conn := r.current()
	conn.End(errBroken)
	synctest.Wait()
}

// expect checks the state and the number of starts, and the reasons of all
// stops if any are given.
func (r *rig) expect(state supervise.State, starts int, stops ...string) {
	r.t.Helper()
	synctest.Wait()
	gotStarts, gotStops := r.history()
	if got := r.State(); got != state || gotStarts != starts || stops != nil && !slices.Equal(gotStops, stops) {
		r.t.Fatalf("%s after %d starts and the stops %q; want %s, %d, %q", got, gotStarts, gotStops, state, starts, stops)
	}
}

type server struct {
	rig  *rig
	conn *upstreamtest.Conn
	peer *upstream.Peer
}

func ended(lease *supervise.Lease) bool { return lease.Server.(*server).peer.Context().Err() != nil }

func (s *server) Start(ctx context.Context) (*upstream.Peer, error) {
	r := s.rig
	s.conn = upstreamtest.NewConn(func(c *upstreamtest.Conn, request jsonrpc.Message) {
		if b, _ := r.current(); request.Method == mcp.Initialize {
			c.Answer(request, `{"protocolVersion":"2025-11-25"}`)
		} else if b.script != nil {
			b.script(c, request)
		}
	})
	r.mu.Lock()
	if r.starts != len(r.stops) {
		r.t.Error("a server was started before the last one was gone")
	}
	r.starts, r.conn = r.starts+1, s.conn
	b := r.behaviour
	r.mu.Unlock()

	select {
	case <-time.After(b.startTakes):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if b.startErr != nil {
		return nil, b.startErr
	}
	peer := upstream.New(s.conn, upstream.Options{Log: io.Discard, Explain: func(err error) error { return err }})
	s.peer = peer
	go peer.Read()
	_, err := peer.Handshake(ctx, mcp.Client{Revision: mcp.LatestLegacy}, upstream.Legacy)
	return peer, err
}

func (s *server) Measure(uint64) uint64 {
	b, _ := s.rig.current()
	s.rig.looks.Add(1)
	time.Sleep(b.measureTakes)
	return b.memory
}

func (s *server) Stop(reason string) error {
	b, _ := s.rig.current()
	_ = s.conn.Close()
	time.Sleep(b.stopTakes)
	s.rig.mu.Lock()
	defer s.rig.mu.Unlock()
	s.rig.stops = append(s.rig.stops, reason)
	return b.stopErr
}

// A caller waits for a lease. The rig's mutex guards it.
type caller struct {
	rig    *rig
	giveUp context.CancelFunc
	lease  *supervise.Lease
	err    error
}

func (r *rig) newCaller(urgent bool) *caller {
	return r.claim(supervise.Claim{Since: time.Now(), Urgent: urgent})
}

func (r *rig) claim(claim supervise.Claim) *caller {
	ctx, giveUp := context.WithCancel(r.t.Context())
	c := &caller{rig: r, giveUp: giveUp}
	go func() {
		lease, err := r.Acquire(ctx, claim)
		r.mu.Lock()
		defer r.mu.Unlock()
		c.lease, c.err = lease, err
	}()
	synctest.Wait()
	return c
}

func (r *rig) call() *caller       { return r.newCaller(false) }
func (r *rig) urgentCall() *caller { return r.newCaller(true) }

func (c *caller) outcome() (*supervise.Lease, error) {
	synctest.Wait()
	c.rig.mu.Lock()
	defer c.rig.mu.Unlock()
	return c.lease, c.err
}

func (c *caller) admitted() *supervise.Lease {
	c.rig.t.Helper()
	lease, err := c.outcome()
	if lease == nil {
		c.rig.t.Fatalf("the call was not admitted (error: %v)", err)
	}
	return lease
}

func (c *caller) waiting() *caller {
	c.rig.t.Helper()
	if lease, err := c.outcome(); lease != nil || err != nil {
		c.rig.t.Fatalf("the call does not wait (error: %v)", err)
	}
	return c
}

func (c *caller) refused(cause error) {
	c.rig.t.Helper()
	if _, err := c.outcome(); !errors.Is(err, cause) {
		c.rig.t.Fatalf("the call got %v, want %v", err, cause)
	}
}

func (c *caller) refusedSaying(text string) {
	c.rig.t.Helper()
	if _, err := c.outcome(); err == nil || !strings.Contains(err.Error(), text) {
		c.rig.t.Fatalf("the call got %v, want mention of %q", err, text)
	}
}

func (c *caller) told() bool {
	lease, err := c.outcome()
	return lease != nil || err != nil
}
