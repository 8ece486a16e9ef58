package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A promise is named after what must never be seen.
type promise string

const (
	survivors     promise = "survivors"
	zombies       promise = "zombies"
	decoysHarmed  promise = "decoys harmed"
	runTwice      promise = "calls run twice"
	unanswered    promise = "calls left unanswered"
	wrongAnswers  promise = "calls answered twice or wrongly"
	hostsGoneAwry promise = "hosts that died, hung or never served"
)

type violation struct {
	promise promise
	detail  string
}

func (v *violation) Error() string { return string(v.promise) + ": " + v.detail }

func (p promise) brokenf(format string, args ...any) error {
	return &violation{p, fmt.Sprintf(format, args...)}
}

// count returns how many violations of the promise err holds.
func (p promise) count(err error) (n int) {
	switch err := err.(type) { //nolint:errorlint // This walks the whole tree, where As stops at the first match.
	case *violation:
		if err.promise == p {
			return 1
		}
	case interface{ Unwrap() error }:
		return p.count(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			n += p.count(inner)
		}
	}
	return n
}

// A tally counts what a trial did, so that a pass can be seen to mean something.
type tally struct {
	hosts, decoys, missed atomic.Int64
	sent, served, refused atomic.Int64
	// These count the processes that were recorded or left when both their host and
	// their plugin had died.
	byKernel, byReap, byNextStart atomic.Int64

	mu         sync.Mutex
	byKind     map[string]int
	total      int
	underCalls int
}

func (t *tally) hit(kind string, underCalls bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKind == nil {
		t.byKind = map[string]int{}
	}
	t.byKind[kind]++
	t.total++
	if underCalls {
		t.underCalls++
	}
}

func (t *tally) hits() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

func (t *tally) print(w io.Writer, took time.Duration, outcome error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(t.byKind)) {
		fmt.Fprintf(w, "%7d  %s\n", t.byKind[kind], kind)
	}
	fmt.Fprintf(w, "\n%d faults hit in %s, %d of them with calls in flight; %d more missed\n",
		t.total, took.Round(time.Second), t.underCalls, t.missed.Load())
	fmt.Fprintf(w, "%d hosts and %d decoy processes; %d processes were left to the kernel, %d to reap, and %d to the next start\n",
		t.hosts.Load(), t.decoys.Load(), t.byKernel.Load(), t.byReap.Load(), t.byNextStart.Load())
	fmt.Fprintf(w, "%d calls: %d served, %d answered with an error, the rest lost with their host\n\n",
		t.sent.Load(), t.served.Load(), t.refused.Load())
	for _, p := range []promise{survivors, zombies, decoysHarmed, runTwice, unanswered, wrongAnswers, hostsGoneAwry} {
		fmt.Fprintf(w, "%7d  %s\n", p.count(outcome), p)
	}
}
