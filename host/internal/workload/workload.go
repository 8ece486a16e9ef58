// Package workload keeps track of whose requests a server is working on. On a shared
// stream, that is all there is to tell whom its own messages are for.
package workload

import (
	"container/list"
	"context"
	"math"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

const (
	// maxCarriers is how many of a client's calls are tried as the carrier of a message.
	maxCarriers = 16
	// Any takes in all requests, where the number of the last is asked for.
	Any = math.MaxUint64
)

// A Party is a client. Its zero value stands for none.
type Party interface {
	comparable
	// ID is 0 if it stands for any number of clients, one to a call.
	ID() uint64
}

// A Caller is the client's side of one call.
type Caller interface{ Progress(jsonrpc.Message) }

// A Load is the work of one connection. Its zero value is empty.
type Load[P Party, C Caller] struct {
	mu   sync.Mutex
	last uint64
	live map[P]*share
	// mayAsk counts the live works that may cause a question.
	mayAsk int
	// abandoned counts, by client, the requests that were cancelled and may go on.
	abandoned map[uint64]int
	// doubtUntil is when the last of those would have timed out.
	doubtUntil time.Time
	// changed is closed when a work leaves or asks; nil while nobody waits for that.
	changed chan struct{}
}

// A share is one party's part of a load.
type share struct {
	// works holds each *Work, oldest first.
	works  list.List
	mayAsk int
	// questions are those put to the party, oldest first.
	questions []asked
}

// Idle reports whether no request is awaited.
func (l *Load[P, C]) Idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.live) == 0
}

// Latest returns the number of the last request; 0 before the first.
func (l *Load[P, C]) Latest() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// RecentlyAbandoned reports whether another client has cancelled a request that has
// not been answered, and would not yet have timed out.
func (l *Load[P, C]) RecentlyAbandoned(client uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.abandonedByOthers(client) && time.Now().Before(l.doubtUntil)
}

func (l *Load[P, C]) abandonedByOthers(client uint64) bool {
	return len(l.abandoned) > 1 || len(l.abandoned) == 1 && (client == 0 || l.abandoned[client] == 0)
}

// suspects counts, up to two, the clients with a live request of at most that number,
// and returns one of them.
func (l *Load[P, C]) suspects(last uint64) (suspect P, count int) {
	for party, s := range l.live {
		for e := s.works.Front(); e != nil && e.Value.(*Work[P, C]).number <= last; e = e.Next() {
			if suspect, count = party, count+1; count == 2 {
				return suspect, count
			}
			if party.ID() != 0 {
				break
			}
		}
	}
	return suspect, count
}

// Only returns the one party that a message sent after request number last can be
// for: sole if there is no work. Without one, later says that it may yet be known.
// A question is never risked on a cancelled call's having ended, but a log line is.
func (l *Load[P, C]) Only(sole P, last uint64, question bool) (party P, later bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var none P
	party, count := l.suspects(last)
	if count == 0 && sole != none && sole.ID() != 0 {
		party = sole
	}
	if party == none || count > 1 || l.abandonedByOthers(party.ID()) && (question || time.Now().Before(l.doubtUntil)) {
		return none, count > 0
	}
	return party, false
}

// AwaitOnly waits until all but one of the suspects' calls have ended. A call that
// waits for its question cannot be among those.
func (l *Load[P, C]) AwaitOnly(ctx context.Context, last uint64) (none P) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		party, count := l.suspects(last)
		if count == 0 || count == 1 && !l.abandonedByOthers(party.ID()) {
			return party
		}
		if !l.await(ctx) {
			return none
		}
	}
}

// Calls returns the oldest of a party's calls, or with none of everyone's, and what
// they are about.
func (l *Load[P, C]) Calls(of P, last uint64) (callers []C, subjects []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	collect := func(s *share) {
		for e := s.works.Front(); e != nil && len(callers) < maxCarriers && e.Value.(*Work[P, C]).number <= last; e = e.Next() {
			w := e.Value.(*Work[P, C])
			callers, subjects = append(callers, w.caller), append(subjects, w.options.Subject)
		}
	}
	var none P
	if s := l.live[of]; s != nil {
		collect(s)
	} else if of == none {
		for _, s := range l.live {
			collect(s)
		}
	}
	return callers, subjects
}

// await reports whether there was a change before ctx ended. The caller holds l.mu.
func (l *Load[P, C]) await(ctx context.Context) bool {
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	changed := l.changed
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (l *Load[P, C]) announce() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}
