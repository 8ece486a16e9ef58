// Package backlog bounds the bytes that wait for readers, for each reader and for
// all of them together. It tells a slow reader, whose pace senders keep to, from a
// stalled one, which holds nobody up.
package backlog

import (
	"context"
	"sync"
	"time"
)

const (
	// Short is the backlog of a reader that keeps up. That much always has room.
	Short = 1 << 20
	// Piece is the most that a reader should be given between two releases, so
	// that its progress shows.
	Piece = 64 << 10

	// pace is the longest that a sender waits while there is still room.
	pace = 100 * time.Millisecond
)

// A Budget is shared by the accounts of many readers.
type Budget struct {
	limit    func() int
	patience time.Duration

	// mu also guards the accounts' sums, which are parts of total.
	mu    sync.Mutex
	total int
	// advanced is when a reader that was behind last took some.
	advanced time.Time
}

// NewBudget lets each reader fall limit bytes behind, and all together four times
// that. A reader that takes nothing for as long as patience has stalled.
func NewBudget(limit func() int, patience time.Duration) *Budget {
	return &Budget{limit: limit, patience: patience}
}

// An Account is the backlog of one reader.
type Account struct {
	budget *Budget
	// turn is held by the one sender that waits for room.
	turn sync.Mutex

	held int
	// fresh is what has been added since the reader last took some, at advanced.
	fresh    int
	advanced time.Time
	released chan struct{} // nil while nobody waits
}

// Open begins an account. One that holds nothing needs no closing.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Hold adds n bytes, whether or not there is room.
func (a *Account) Hold(n int) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.add(n)
}

// Reserve adds n bytes if there is room. It waits for that only while the reader
// is taking more.
func (a *Account) Reserve(n int) bool {
	s, added := a.try(n)
	if added {
		if s.held > Short && s.fresh > Piece/2 {
			a.keepPace()
		}
		return true
	}
	a.turn.Lock()
	defer a.turn.Unlock()
	for {
		if s, added = a.try(n); added {
			return true
		}
		if s.held <= Short {
			s.advanced = s.othersAdvanced // The room is not this reader's to make.
		}
		left := time.Until(s.advanced.Add(a.budget.patience))
		if left <= 0 {
			return false
		}
		a.awaitRelease(context.Background(), s.held, min(left, pace))
	}
}

// keepPace keeps a flood from outrunning a reader that is still reading.
func (a *Account) keepPace() {
	s := a.look()
	a.awaitRelease(context.Background(), s.held, time.Until(s.advanced.Add(pace)))
}

// Release takes off n bytes that the reader has taken, or never will. With 0 it
// only notes that the reader is moving.
func (a *Account) Release(n int) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.fresh, a.advanced = 0, time.Now()
	if a.held > Short {
		a.budget.advanced = a.advanced
	}
	a.held -= n
	a.budget.total -= n
	if a.released != nil {
		close(a.released)
		a.released = nil
	}
}

// Held returns the backlog, in bytes.
func (a *Account) Held() int { return a.look().held }

// AwaitAtMost waits until no more than n bytes are held, or ctx ends.
func (a *Account) AwaitAtMost(ctx context.Context, n int) {
	for held := a.Held(); held > n && ctx.Err() == nil; held = a.Held() {
		a.awaitRelease(ctx, held, time.Hour)
	}
}

// Flush waits until nothing is held, the reader has stalled, or ctx ends.
func (a *Account) Flush(ctx context.Context) {
	for s := a.look(); s.held > 0 && ctx.Err() == nil; s = a.look() {
		left := time.Until(s.advanced.Add(a.budget.patience))
		if left <= 0 {
			return
		}
		a.awaitRelease(ctx, s.held, left)
	}
}

// sums are an account's at one moment.
type sums struct {
	held, fresh              int
	advanced, othersAdvanced time.Time
}

func (a *Account) look() sums {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return sums{a.held, a.fresh, a.advanced, a.budget.advanced}
}

// try adds n bytes if they fit, and returns the sums from before.
func (a *Account) try(n int) (before sums, added bool) {
	b := a.budget
	limit := b.limit()
	b.mu.Lock()
	defer b.mu.Unlock()
	before = sums{a.held, a.fresh, a.advanced, a.budget.advanced}
	// Readers that are behind share only half, so they cannot starve the others.
	added = a.held+n <= Short || a.held <= Short && b.total <= 4*limit || a.held+n <= limit && b.total+n <= 2*limit
	if added {
		a.add(n)
	}
	return before, added
}

func (a *Account) add(n int) {
	if a.held == 0 {
		a.advanced = time.Now()
	}
	a.held += n
	a.fresh += n
	a.budget.total += n
}

// awaitRelease returns at once if less than held is held by now.
func (a *Account) awaitRelease(ctx context.Context, held int, limit time.Duration) {
	a.budget.mu.Lock()
	if a.released == nil {
		a.released = make(chan struct{})
	}
	released, waits := a.released, a.held >= held && limit > 0
	a.budget.mu.Unlock()
	if waits {
		select {
		case <-released:
		case <-ctx.Done():
		case <-time.After(limit):
		}
	}
}
