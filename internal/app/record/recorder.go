package record

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// ReadEvery is the longest time between the readings of a host that runs a server.
	ReadEvery = time.Minute
	// A start or a call is followed by a reading after settle, but no sooner than
	// readPause after the last.
	settle    = time.Second
	readPause = 10 * time.Second
)

// A Reading is the memory of one host's servers, from its time until the host's next.
type Reading struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	// Host tells the writers apart.
	Host   string `json:"host"`
	Memory uint64 `json:"memory"`
	Budget uint64 `json:"budget,omitempty"`
	// Stop is set if a stop is what has changed the memory.
	Stop *Stop `json:"stop,omitempty"`
}

func (r Reading) stamp() (int, time.Time) { return r.Version, r.Time }

// A Stop is the end of one start of a server.
type Stop struct {
	Server string `json:"server"`
	Reason string `json:"reason"`
	// Freed is its memory at the last reading.
	Freed uint64 `json:"freed"`
}

// A Source is the [host.Host] whose memory is read.
type Source interface {
	Status() []host.ServerStatus
	Budget() host.BudgetStatus
}

// A Recorder writes one host's part of the record.
type Recorder struct {
	calls, readings *writer
	enabled         atomic.Bool
	poke            chan struct{}
	stop            context.CancelFunc

	mu sync.Mutex
	// last is the latest reading, and memory its parts, by instance.
	last   Reading
	memory map[string]uint64
	// stops counts them, to tell a measurement that one has outdated.
	stops int
}

// New returns a recorder that is not yet enabled, and has touched no file.
func New(stateDir string, logger hclog.Logger) *Recorder {
	return &Recorder{
		calls: newWriter(callJournal(stateDir), logger), readings: newWriter(memoryJournal(stateDir), logger),
		poke: make(chan struct{}, 1), stop: func() {}, last: Reading{Version: version, Host: rand.Text()[:8]},
	}
}

// Enable turns the recording on or off.
func (r *Recorder) Enable(on bool) { r.enabled.Store(on) }

// Observe is a [shared.Observer].
func (r *Recorder) Observe(e shared.Event) {
	if !r.enabled.Load() {
		return
	}
	switch e.Kind {
	case shared.EventCall:
		now := time.Now()
		r.calls.add(func(line []byte) []byte { return appendCall(line, &e, now) })
	case shared.EventStopped:
		r.noteStop(e)
	}
	select {
	case r.poke <- struct{}{}:
	default:
	}
}

func (r *Recorder) noteStop(e shared.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	freed := r.memory[e.Instance]
	delete(r.memory, e.Instance)
	r.stops++
	r.write(&Stop{Server: e.Server, Reason: e.Reason, Freed: freed})
}

// write adds a reading of r.memory. The caller holds r.mu.
func (r *Recorder) write(stop *Stop) {
	r.last.Time, r.last.Stop, r.last.Memory = time.Now().UTC(), stop, 0
	for _, memory := range r.memory {
		r.last.Memory += memory
	}
	encoded, _ := json.Marshal(r.last) // It has nothing that can fail.
	r.readings.add(func(line []byte) []byte { return append(line, encoded...) })
}

// Watch reads the host's memory until [Recorder.Close]. While no server runs, it sleeps.
func (r *Recorder) Watch(source Source) {
	ctx, cancel := context.WithCancel(context.Background())
	r.stop = cancel
	sleep := func(d time.Duration) bool {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		return ctx.Err() == nil
	}
	go func() {
		for due := (<-chan time.Time)(nil); ; {
			select {
			case <-ctx.Done():
			case <-r.poke:
			case <-due:
			}
			if !sleep(settle) {
				return
			}
			due = nil
			if r.read(source) {
				due = time.After(ReadEvery - settle)
				sleep(readPause - settle)
			}
		}
	}()
}

// read reports whether any server runs.
func (r *Recorder) read(source Source) (running bool) {
	if !r.enabled.Load() {
		return false
	}
	r.mu.Lock()
	stops := r.stops
	r.mu.Unlock()
	memory := map[string]uint64{}
	for _, s := range source.Status() {
		if len(s.PIDs) > 0 {
			memory[s.ID] = s.Memory
		}
	}
	budget := source.Budget().Memory

	r.mu.Lock()
	defer r.mu.Unlock()
	if stops != r.stops {
		return false // That stop has asked for another reading.
	}
	if len(memory) > 0 {
		r.memory, r.last.Budget = memory, budget
		r.write(nil)
	}
	return len(memory) > 0
}

// Close follows the host's own, and writes what is left.
func (r *Recorder) Close() {
	r.stop()
	r.calls.close()
	r.readings.close()
}
