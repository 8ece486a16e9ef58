package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// The limits that hosts run under. They are short, so that recycling and
// timeouts keep crossing the faults.
const (
	idleTimeout    = 400 * time.Millisecond
	maxLifetime    = 5 * time.Second
	connectTimeout = 2500 * time.Millisecond
	callTimeout    = time.Second
	stopGrace      = 200 * time.Millisecond
)

// A plan is all that the seed decides about one round.
type plan struct {
	// alone says that the host is `run`, and not `serve --stdio`.
	alone   bool
	servers []serverPlan
	// ownState takes the host out of the shared state folder. There, another
	// lane's sweep would cover up for a plugin that failed to clear its tree.
	ownState bool
	// ownSessions gives the host and the decoy a session each. Otherwise they
	// share ours, as a client's children do.
	ownSessions bool
	// markedDecoy gives the decoy the marker of a start that no host made.
	markedDecoy bool

	hangFirstStart bool
	strikes        []strike
	interlude      interlude
	ending         strike
	// reap clears leftovers with that command, and not by the next start.
	reap bool
}

// An interlude is what precedes the host's end.
type interlude int

const (
	// noInterlude lets the end fall amid starts and stops.
	noInterlude interlude = iota
	// awaitAnswers wants every call so far to be answered.
	awaitAnswers
	// awaitIdle also stops calling, and wants nothing left below the host.
	awaitIdle
)

type serverPlan struct {
	name, transport string
	// flags are the test server's, and give it its shape.
	flags []string
}

// A strike is a fault with its dice already thrown.
type strike struct {
	fault
	// pause precedes it, and span is how long a freeze or a stall lasts.
	pause, span time.Duration
	// pick chooses among targets.
	pick int
}

func drawPlan(r *rand.Rand) plan {
	p := plan{
		alone: r.IntN(3) == 0, ownState: r.IntN(4) == 0, hangFirstStart: r.IntN(6) == 0, reap: r.IntN(2) == 0,
		ownSessions: r.IntN(2) == 0, markedDecoy: r.IntN(2) == 0,
		interlude: oneOf(r, noInterlude, awaitAnswers, awaitAnswers, awaitIdle),
		ending:    drawStrike(r, endings()),
	}
	p.ownState = p.ownState || p.ending.name == killAllUnaided
	// A lone server spends most of its time in backoff, so it takes fewer.
	servers, strikes := 3, 4+r.IntN(14)
	if p.alone {
		servers, strikes = 1, r.IntN(6)
	}
	for i := range servers {
		p.servers = append(p.servers, drawServer(r, fmt.Sprintf("s%d", i)))
	}
	for range strikes {
		p.strikes = append(p.strikes, drawStrike(r, survivable()))
	}
	return p
}

func drawServer(r *rand.Rand, name string) serverPlan {
	s := serverPlan{name: name, transport: oneOf(r, "stdio-watchdog", "stdio-direct")}
	helpers := []string{"", "", "child", "child,stubborn", "child,stdout"}
	if s.transport == "stdio-watchdog" {
		helpers = append(helpers, "detach", "detach,stubborn", "detach,stubborn,stdout")
	}
	if helper := oneOf(r, helpers...); helper != "" {
		s.flags = append(s.flags, "-helper="+helper)
	}
	if r.IntN(3) == 0 {
		s.flags = append(s.flags, "-ignore-eof", "-ignore-term")
	}
	return s
}

func drawStrike(r *rand.Rand, faults []fault) strike {
	var urn []fault
	for _, f := range faults {
		for range f.weight {
			urn = append(urn, f)
		}
	}
	return strike{
		fault: oneOf(r, urn...),
		pause: time.Duration(r.IntN(120)) * time.Millisecond,
		// The longest is over the call timeout and the host's threshold for a stall.
		span: time.Duration(oneOf(r, 20, 50, 100, 200, 400, 1300)) * time.Millisecond,
		pick: r.IntN(1 << 30),
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (p plan) String() string {
	var servers []string
	for _, s := range p.servers {
		servers = append(servers, fmt.Sprint(s.name, " ", s.transport, " ", s.flags))
	}
	return fmt.Sprintf("run %t, own state %t: %s", p.alone, p.ownState, strings.Join(servers, "; "))
}
