// Package supervise decides when one instance of a server runs. It starts the
// server on demand, admits calls to it, asks the policies when to stop it, and
// never lets two of its starts overlap.
//
//	dormant ─call─▶ starting ─handshake─▶ ready ─policy─▶ draining ─▶ stopping ─▶ dormant
//	                   └─── failure, crash ─┴─▶ stopping ─▶ backoff ─too many─▶ parked
package supervise

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// stableAfter is the time alive that forgives earlier failures.
	stableAfter = 3 * time.Minute
	// restTime parts the unasked starts of a server that outgrows its memory
	// limit before its first call.
	restTime = time.Minute
)

var (
	// ErrClosed refuses the calls to an instance that was closed.
	ErrClosed = errors.New("the server was shut down")
	// ErrReplaced refuses those to one that makes way for another.
	ErrReplaced = errors.New("the server was replaced")
)

// A State is where an instance stands.
type State string

// The states.
const (
	Dormant  State = "dormant"
	Starting State = "starting"
	Ready    State = "ready"
	// Draining lets calls in flight finish while new ones wait.
	Draining State = "draining"
	Stopping State = "stopping"
	Backoff  State = "backoff"
	Parked   State = "parked"
	// NeedsLogin is Dormant, but for what the user is told.
	NeedsLogin State = "needs login"
	// Unusable is what the user is told of a server that cannot be started.
	Unusable State = "unusable"
)

// A Server is one start of a server.
type Server interface {
	// Start spawns it and makes the handshake.
	Start(ctx context.Context) (*upstream.Peer, error)
	// Measure looks at its processes and returns their memory, which need be
	// exact only above the limit.
	Measure(limit uint64) uint64
	// Stop ends all of its processes. It follows every Start.
	Stop(reason string) error
}

// Policies are the three that govern an instance.
type Policies struct {
	Idle      shared.IdlePolicy
	Lifecycle shared.LifecyclePolicy
	Restart   shared.RestartPolicy
}

// Config is what an instance needs to know.
type Config struct {
	Name string
	// ID goes into its events.
	ID        string
	NewServer func() Server
	// BeforeStart, if set, may hold a start back. That is not counted against ConnectTimeout.
	BeforeStart func(context.Context)
	Policies    Policies
	Logger      hclog.Logger
	Observer    shared.Observer
}

// Settings are what may change while the server runs.
type Settings struct {
	Limits         shared.Limits
	ConnectTimeout time.Duration
	// Keepalive and MaxCalls are off if zero.
	Keepalive time.Duration
	MaxCalls  int
	// Eager restarts the server unasked after any stop but an idle one.
	Eager bool
}

// An Instance is one server, through all of its starts.
type Instance struct {
	Config
	runs sync.WaitGroup

	// mu guards all below, and the mutable part of each run and lease. No call
	// into another package is made under it, policies aside.
	mu sync.Mutex
	// now is the time, but only inside update.
	now      time.Time
	settings Settings
	state    State
	// refusal is what new calls get, once the instance is not to start again.
	refusal error
	// run is set from Starting to Stopping.
	run *run

	// queue and urgent hold a *ticket for each call that waits.
	queue, urgent list.List
	pauses        int
	holds         int // hold off the idle stop
	// subscribed holds it off too, and brings the server back after any stop.
	subscribed bool
	// wanted asks for a start that no call waits for.
	wanted bool
	// restUntil is when such a start is next allowed.
	restUntil time.Time

	failures  int
	everReady bool
	lastError error
	// startFailure refused the waiting calls at failedAt.
	startFailure error
	failedAt     time.Time
	retry        *time.Timer
	retryDue     time.Time
	calls        uint64
	lastUsed     time.Time
	// generation counts the runs that ended with state worth a mention, and
	// recycled is why the last of them did.
	generation int
	recycled   string
}

// New returns a dormant instance.
func New(config Config, settings Settings) *Instance {
	return &Instance{Config: config, settings: settings, state: Dormant}
}

// Configure puts other settings in force, for a running server too.
func (i *Instance) Configure(settings Settings) {
	i.update(func() {
		old := i.settings
		i.settings = settings
		if r := i.run; i.running() && old != settings {
			r.measureAt = i.now
			if old.Keepalive != settings.Keepalive {
				i.restartKeepalive(r)
			}
		}
	})
}

func (i *Instance) currentSettings() Settings {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.settings
}

func (i *Instance) running() bool { return i.state == Ready || i.state == Draining }

// Start asks for a start, if the server is not running, without waiting for it.
func (i *Instance) Start() {
	i.update(func() { i.wanted = i.run == nil || i.state == Stopping || i.state == Draining })
}

// State returns where the instance stands.
func (i *Instance) State() State {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.state
}

// Generation returns what [Lease.Generation] would be now.
func (i *Instance) Generation() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.generation
}

// Running returns the server, or nil if it is not running. Using it does not
// count as use, and does not keep it from stopping.
func (i *Instance) Running() Server {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !i.running() {
		return nil
	}
	return i.run.server
}

// Recycle stops the current run once its calls have finished. With no reason,
// clients are not told.
func (i *Instance) Recycle(reason string) {
	i.update(func() {
		if i.run != nil {
			i.drain(i.run, shared.Decision{Reason: reason})
		}
	})
}

// update changes the state under the lock, and then acts on it.
func (i *Instance) update(change func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.now = time.Now()
	change()
	if i.refusal == nil && (i.state == Dormant || i.state == NeedsLogin) && i.inDemand() {
		i.launch()
	}
	if i.running() {
		i.review(i.run)
		i.admitWaiting()
	}
}

func (i *Instance) inDemand() bool {
	unasked := i.wanted || i.subscribed && i.state == Dormant
	return i.waiting() > 0 || unasked && !i.now.Before(i.restUntil)
}

// rest keeps an eager or subscribed server that can never fit its limit from
// being started and stopped in a tight loop. A call still starts it at once.
func (i *Instance) rest() {
	i.restUntil = time.Now().Add(restTime)
	time.AfterFunc(restTime, func() { i.update(func() {}) })
}
