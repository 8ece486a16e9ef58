package record

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/shared"
)

func newRecorder(dir string) *Recorder {
	r := New(dir, hclog.NewNullLogger())
	r.Enable(true)
	return r
}

func callOf(tool string) shared.Event {
	return shared.Event{
		Kind: shared.EventCall, Server: "s", ServerName: "s", Instance: "s@1a2b3c", Method: "tools/call", Tool: tool, Reason: "ok",
		Client: "claude-code", ClientPID: 4121, Workspace: "/home/ada/src/app", Duration: 1500 * time.Microsecond, RequestSize: 90, ResponseSize: 2048,
	}
}

func recordCalls(dir string, tools ...string) {
	r := newRecorder(dir)
	defer r.Close()
	for _, tool := range tools {
		r.Observe(callOf(tool))
	}
}

func next[E Entry](t *testing.T, c *Cursor[E]) (entries []E) {
	t.Helper()
	if err := c.Next(t.Context(), func(e E) error { entries = append(entries, e); return nil }); err != nil {
		t.Fatal(err)
	}
	return entries
}

func wantTools(t *testing.T, c *Cursor[Call], want ...string) {
	t.Helper()
	var got []string
	for _, call := range next(t, c) {
		got = append(got, call.Tool)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACallComesBackAsItWasWritten(t *testing.T) {
	dir, e := t.TempDir(), callOf("a\"\n\x1b\xff")
	e.ServerName, e.Reason, e.Client = "name", "failed", strings.Repeat("x", 1<<20)
	e.Err = errors.New("it exited; its last output:\n  the arguments were secret")
	r := newRecorder(dir)
	r.Observe(e)
	r.Enable(false)
	r.Observe(e)
	r.Close()
	calls := next(t, Calls(dir, time.Time{}))
	want := Call{
		Version: 1, Time: calls[0].Time, Client: e.Client[:maxName], ClientPID: 4121, Workspace: e.Workspace, Server: "s", ServerName: "name", Instance: e.Instance,
		Method: e.Method, Tool: "a\"\n\x1b\uFFFD", Milliseconds: 1.5, RequestBytes: 90, ResponseBytes: 2048, Outcome: "failed", Error: "it exited",
	}
	if len(calls) != 1 || calls[0] != want || time.Since(want.Time).Abs() > time.Hour {
		t.Errorf("got %+v", calls)
	}
	wantTools(t, Calls(dir, want.Time.Add(time.Nanosecond)))
}

func TestATornWriteCostsOnlyItself(t *testing.T) {
	line := string(appendCall(nil, new(callOf("torn")), time.Now()))
	for _, damage := range []string{line[:1], line[:len(line)-1], "\x00\x00\x00", strings.Repeat("{", 3*maxLine), "null\n", `{"v":2,"tool":"newer"}`} {
		dir := t.TempDir()
		following := Calls(dir, time.Time{})
		recordCalls(dir, "before")
		if err := callJournal(dir).append([]byte(damage)); err != nil {
			t.Fatal(err)
		}
		wantTools(t, following, "before")
		recordCalls(dir, "after")
		wantTools(t, following, "after")
		wantTools(t, Calls(dir, time.Time{}), "before", "after")
	}
}

func TestManyWritersStayWithinTheBound(t *testing.T) {
	j := journal{dir: t.TempDir(), segmentSize: 16 << 10}
	write := func(from, to int) {
		var hosts sync.WaitGroup
		for host := range 8 {
			hosts.Go(func() {
				for n := from; n < to; n++ {
					if err := j.append(append(appendCall(nil, new(callOf(fmt.Sprint(host, n))), time.Now()), '\n')); err != nil {
						t.Error(err)
					}
				}
			})
		}
		hosts.Wait()
	}
	following := &Cursor[Call]{journal: j}
	for round := range 10 {
		write(20*round, 20*round+20)
		if got := len(next(t, following)); got != 8*20 {
			t.Fatalf("round %d: followed %d calls", round, got)
		}
	}
	if numbers, _ := j.numbers(); len(numbers) != segments || numbers[0] == 1 {
		t.Errorf("the segments are %v", numbers)
	}
}

func TestAStalledDiskHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		r := New(t.TempDir(), hclog.New(&hclog.LoggerOptions{Output: &log}))
		r.Enable(true)
		freed := make(chan struct{})
		r.calls.append = func([]byte) error { <-freed; return errors.New("no space left") }
		for range 50_000 {
			r.Observe(callOf("t"))
			synctest.Wait()
		}
		if held := len(r.calls.backlog); held > maxBacklog+maxLine {
			t.Errorf("%d bytes are held", held)
		}
		r.Close()
		close(freed)
		synctest.Wait()
		if strings.Count(log.String(), "no space left") != 1 || !strings.Contains(log.String(), "too slow") {
			t.Errorf("logged:\n%s", &log)
		}
	})
}

type fakeHost struct {
	mu      sync.Mutex
	servers []host.ServerStatus
	looks   int
}

func (h *fakeHost) Budget() host.BudgetStatus { return host.BudgetStatus{Memory: 1000} }

func (h *fakeHost) Status() []host.ServerStatus {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.looks++
	return h.servers
}

func TestMemoryIsReadOnlyWhileAServerRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, h := t.TempDir(), &fakeHost{servers: []host.ServerStatus{{ID: "s@1", PIDs: []int{1}, Memory: 400}}}
		r := newRecorder(dir)
		r.Watch(h)
		time.Sleep(time.Hour)
		r.Observe(shared.Event{Kind: shared.EventStarted})
		time.Sleep(2*ReadEvery + readPause)
		h.mu.Lock()
		h.servers = nil
		h.mu.Unlock()
		r.Observe(shared.Event{Kind: shared.EventStopped, Server: "s", Instance: "s@1", Reason: "idle"})
		time.Sleep(time.Hour)
		r.Close()
		h.mu.Lock()
		defer h.mu.Unlock()

		var got []string
		for _, reading := range next(t, Readings(dir, time.Time{})) {
			got = append(got, fmt.Sprint(reading.Memory, reading.Budget, reading.Stop))
		}
		if want := "400 1000 <nil>,400 1000 <nil>,400 1000 <nil>,0 1000 &{s idle 400}"; strings.Join(got, ",") != want || h.looks != 4 {
			t.Errorf("got %q in %d looks", got, h.looks)
		}
	})
}

func TestASummaryIsBounded(t *testing.T) {
	var s Summary
	latest := Latest{Limit: 3}
	for n := range maxTallies + 5 {
		c := Call{Server: "s", Method: "tools/call", Tool: fmt.Sprint(n), Outcome: "error", Milliseconds: float64(n - maxTallies)}
		s.Add(c)
		latest.Add(c)
	}
	if all := s.Tallies(); len(all) != maxTallies+1 || *all[0] != (Tally{Tool: Others, Calls: 5, Failed: 5, MeanMilliseconds: 2, MaxMilliseconds: 4}) {
		t.Errorf("%d tallies, the first %+v", len(all), all[0])
	}
	if last := latest.Calls(); len(last) != 3 || last[0].Tool != "10002" || last[2].Tool != "10004" {
		t.Errorf("the latest are %+v", last)
	}
}

func BenchmarkObserve(b *testing.B) {
	r, e := newRecorder(b.TempDir()), callOf("browser_navigate")
	r.calls.append = func([]byte) error { return nil }
	defer r.Close()
	for n := 0; b.Loop(); n++ {
		if r.Observe(e); n%1000 == 0 { // A full backlog would make it look cheap.
			r.calls.mu.Lock()
			r.calls.backlog = r.calls.backlog[:0]
			r.calls.mu.Unlock()
		}
	}
}

// BenchmarkSummary sets ten times the calls against their time and memory.
func BenchmarkSummary(b *testing.B) {
	for _, calls := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			dir := b.TempDir()
			var batch []byte
			for n := range 1000 {
				batch = append(appendCall(batch, new(callOf(fmt.Sprint("tool_", n%50))), time.Now()), '\n')
			}
			j := callJournal(dir)
			if err := errors.Join(j.append(nil), os.WriteFile(j.path(1), slices.Repeat(batch, calls/1000), 0o600)); err != nil {
				b.Fatal(err)
			}
			var memory runtime.MemStats
			for b.Loop() {
				var s Summary
				if err := Calls(dir, time.Time{}).Next(b.Context(), func(c Call) error { s.Add(c); return nil }); err != nil {
					b.Fatal(err)
				}
				runtime.ReadMemStats(&memory)
			}
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
		})
	}
}
