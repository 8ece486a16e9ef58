package budget

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

// A herd is servers of 100 bytes each, under a keeper.
type herd struct {
	*Keeper
	log bytes.Buffer

	mu            sync.Mutex
	servers       []Server
	starts, looks int
	exactLooks    int
}

type fakeServer struct {
	*herd
	memory          uint64
	running, pinned bool
	lastUsed        time.Time
}

func (s *fakeServer) Usage() (shared.ServerUsage, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.looks++
	return shared.ServerUsage{Stoppable: !s.pinned, LastUsed: s.lastUsed}, s.running
}

func (s *fakeServer) Memory(exact bool) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if exact {
		s.exactLooks++
		return s.memory
	}
	return 2 * s.memory
}

func (s *fakeServer) StopIfIdle(time.Time, string) bool {
	s.change(func() { s.running = false })
	s.Observe(nil)(shared.Event{Kind: shared.EventStopped})
	return true
}

func inHerd(t *testing.T, policy shared.BudgetPolicy, servers int, budget uint64, test func(*testing.T, *herd)) {
	synctest.Test(t, func(t *testing.T) {
		h := &herd{}
		h.Keeper = New(policy, hclog.New(&hclog.LoggerOptions{Output: &h.log}))
		for range servers {
			h.servers = append(h.servers, &fakeServer{herd: h, memory: 100})
		}
		h.Set(budget)
		h.Start(func() []Server { return h.servers })
		defer h.Close()
		test(t, h)
	})
}

func (h *herd) change(edit func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit()
}

func (h *herd) server(i int) *fakeServer { return h.servers[i].(*fakeServer) }

// call uses a server, and lets some time pass.
func (h *herd) call(i int, pause time.Duration) {
	h.change(func() {
		if !h.server(i).running {
			h.starts++
		}
		h.server(i).running, h.server(i).lastUsed = true, time.Now()
	})
	h.Observe(nil)(shared.Event{Kind: shared.EventCall})
	pass(pause)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (h *herd) wantRunning(t *testing.T, want int) {
	t.Helper()
	got := 0
	for i := range h.servers {
		if h.server(i).running {
			got++
		}
	}
	if got != want {
		t.Errorf("%d servers run, want %d", got, want)
	}
}

func TestRandomCallsRestartEachServerOnceAtMostAndEndWithinTheBudget(t *testing.T) {
	inHerd(t, shared.LongestIdle{}, 30, 1000, func(t *testing.T, h *herd) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 1000 {
			h.call(random.IntN(30), 100*time.Millisecond)
		}
		if _, exceeded := h.Status(); !exceeded || h.starts > 60 {
			t.Errorf("exceeded: %v, after %d starts", exceeded, h.starts)
		}
		pass(3 * time.Second)
		h.wantRunning(t, 10)
		if _, exceeded := h.Status(); exceeded || strings.Count(h.log.String(), "need more than the memory budget") != 1 {
			t.Errorf("exceeded: %v, with the log %s", exceeded, &h.log)
		}
	})
}

func TestServersCalledInSlowTurnsDoNotThrash(t *testing.T) {
	inHerd(t, shared.LongestIdle{}, 3, 200, func(t *testing.T, h *herd) {
		for i := range 27 {
			h.call(i%3, 10*time.Second)
		}
		if h.starts > 9 {
			t.Errorf("27 calls took %d starts", h.starts)
		}
		pass(time.Minute)
		h.wantRunning(t, 2)
	})
}

func TestGrowthAndANewBudgetAreNoticed(t *testing.T) {
	inHerd(t, shared.LongestIdle{}, 3, 1000, func(t *testing.T, h *herd) {
		for i := range 3 {
			h.call(i, time.Minute)
		}
		if h.exactLooks > 0 {
			t.Error("the quick figure should have done")
		}
		h.Set(300)
		pass(time.Minute)
		h.wantRunning(t, 3)
		h.change(func() { h.server(2).memory = 200 })
		pass(lookEvery)
		h.wantRunning(t, 2)
		h.Set(200)
		pass(time.Second)
		h.wantRunning(t, 1)
	})
}

func TestKeeperSleepsWithNoBudgetOrNoServer(t *testing.T) {
	inHerd(t, shared.LongestIdle{}, 1, 0, func(t *testing.T, h *herd) {
		h.call(0, time.Hour)
		h.wantRunning(t, 1)
		h.Set(50)
		pass(time.Minute)
		h.wantRunning(t, 0)
		before := h.looks
		if pass(time.Hour); h.looks != before {
			t.Errorf("%d looks at a dormant server", h.looks-before)
		}
	})
}

type reckless struct{}

func (reckless) CheckBudget(u shared.Usage) shared.BudgetDecision {
	u.Servers[0].Stoppable = true
	return shared.BudgetDecision{Stop: []int{-1, 0, 1, 7}}
}

func TestNoPolicyStopsAServerThatMustStay(t *testing.T) {
	inHerd(t, reckless{}, 2, 50, func(t *testing.T, h *herd) {
		h.change(func() { h.server(0).pinned = true })
		h.call(0, time.Second)
		h.call(1, time.Second)
		if !h.server(0).running || h.server(1).running {
			t.Error("want only the second stopped")
		}
	})
}

func TestAShareIsOfTheMachinesMemory(t *testing.T) {
	whole, err := Bytes(config.Budget{MemoryPercent: 100})
	if quarter, _ := Bytes(config.Budget{MemoryPercent: 25}); err != nil || whole < 1<<28 || quarter != whole/4 {
		t.Errorf("got %d of %d, %v", quarter, whole, err)
	}
}
