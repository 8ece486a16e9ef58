package backend

import (
	"container/list"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

const (
	// maxCarriers is how many of a client's calls are tried as the carrier of a message.
	maxCarriers = 16
	// turnPatience is how long a call waits for other clients' calls to end.
	turnPatience = 2 * time.Second
	// sinceStart, as a request's number, takes in all requests.
	sinceStart = math.MaxUint64
)

var errCallEnded = errors.New("the call that caused it has ended")

// A workload is whose requests a server is working on. On a shared stream, that
// is all there is to tell whom its own messages are for.
type workload struct {
	mu   sync.Mutex
	last uint64
	live map[*Member]*share
	// mayAsk counts the live works that may cause a question.
	mayAsk int
	// abandoned counts, by client, the requests that were cancelled and may go on.
	abandoned map[uint64]int
	// doubtUntil is when the last of those would have timed out.
	doubtUntil time.Time
	// changed is closed when a work leaves or asks; nil while nobody waits for that.
	changed chan struct{}
}

// A share is one member's part of a workload.
type share struct {
	// works holds each *work, oldest first.
	works  list.List
	mayAsk int
	// questions are those put to the member, oldest first.
	questions []asked
}

// An asked question was caused by a request with a number from first to last.
type asked struct {
	question    *upstream.Question
	first, last uint64
}

// A work is one request, and its [upstream.Watcher].
type work struct {
	load    *workload
	number  uint64
	client  uint64
	subject string
	mayAsk  bool
	timeout time.Duration
	// keepsQuestions leaves them open after an answer, as a server's only client would.
	keepsQuestions bool

	// These are guarded by load.mu. The first three are nil once it is no longer live.
	member           *Member
	caller           Caller
	place            *list.Element
	abandoned, ended bool
}

// enter adds a work in its turn: one that may cause a question does not overlap with
// other clients' work. It reports false, and adds nothing, if that turn does not come.
func (l *workload) enter(ctx context.Context, w *work, insist bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w.mayAsk || l.mayAsk > 0 {
		patient, cancel := context.WithTimeout(ctx, turnPatience)
		defer cancel()
		for !(w.mayAsk && l.abandonedByOthers(w.client)) && l.crowds(w) && l.await(patient) {
			continue
		}
		if insist && w.mayAsk && (l.crowds(w) || l.abandonedByOthers(w.client)) {
			return false
		}
	}
	if l.live == nil {
		l.live, l.abandoned = map[*Member]*share{}, map[uint64]int{}
	}
	if l.live[w.member] == nil {
		l.live[w.member] = &share{}
	}
	l.last++
	w.load, w.number, w.place = l, l.last, l.live[w.member].works.PushBack(w)
	w.count(+1)
	return true
}

func (w *work) count(change int) {
	if w.mayAsk {
		w.load.mayAsk += change
		w.load.live[w.member].mayAsk += change
	}
}

// crowds reports whether a question would be in doubt between w and another client.
// One that has been asked already is busy answering.
func (l *workload) crowds(w *work) bool {
	for m, other := range l.live {
		if (m != w.member || w.client == 0) && (w.mayAsk || other.mayAsk > len(other.questions)) {
			return true
		}
	}
	return false
}

func (l *workload) abandonedByOthers(client uint64) bool {
	return len(l.abandoned) > 1 || len(l.abandoned) == 1 && (client == 0 || l.abandoned[client] == 0)
}

// await reports whether there was a change before ctx ended. The caller holds l.mu.
func (l *workload) await(ctx context.Context) bool {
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

func (l *workload) announce() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

func (w *work) current() (*Member, Caller) {
	w.load.mu.Lock()
	defer w.load.mu.Unlock()
	return w.member, w.caller
}

// Progress implements [upstream.Watcher].
func (w *work) Progress(msg jsonrpc.Message) {
	if _, caller := w.current(); caller != nil {
		caller.Progress(msg)
	}
}

// Abandoned implements [upstream.Watcher].
func (w *work) Abandoned() {
	l := w.load
	var orphans []asked
	l.mu.Lock()
	if !w.ended {
		orphans, w.abandoned, l.doubtUntil = w.leave(), true, time.Now().Add(w.timeout)
		l.abandoned[w.client]++
	}
	l.mu.Unlock()
	withdraw(orphans)
}

// Ended implements [upstream.Watcher].
func (w *work) Ended() {
	l := w.load
	var orphans []asked
	l.mu.Lock()
	if w.ended = true; !w.abandoned {
		orphans = w.leave()
	} else if l.abandoned[w.client]--; l.abandoned[w.client] == 0 {
		delete(l.abandoned, w.client)
		l.announce()
	}
	l.mu.Unlock()
	if !w.keepsQuestions {
		withdraw(orphans)
	}
}

// leave returns the questions that no live work can have caused any more.
func (w *work) leave() (orphans []asked) {
	l, s := w.load, w.load.live[w.member]
	w.count(-1)
	s.works.Remove(w.place)
	oldest := uint64(sinceStart)
	if front := s.works.Front(); front != nil {
		oldest = front.Value.(*work).number
	} else {
		delete(l.live, w.member)
	}
	s.questions = slices.DeleteFunc(s.questions, func(a asked) bool {
		orphaned := a.last < oldest || a.first == w.number && a.last == w.number
		if orphaned {
			orphans = append(orphans, a)
		}
		return orphaned
	})
	w.member, w.caller, w.place = nil, nil, nil
	l.announce()
	return orphans
}

func withdraw(orphans []asked) {
	for _, a := range orphans {
		a.question.Refuse(errCallEnded)
	}
}

// noteQuestion has a question withdrawn once its call has ended.
func (l *workload) noteQuestion(m *Member, a asked) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.live[m]; s != nil {
		s.questions = append(slices.DeleteFunc(s.questions, func(a asked) bool { return !a.question.Open() }), a)
		l.announce()
	}
}

func (l *workload) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.live) == 0
}

func (l *workload) latest() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// suspects counts, up to two, the clients with a live request of at most that number,
// and returns one of them.
func (l *workload) suspects(last uint64) (m *Member, count int) {
	for busy, s := range l.live {
		for e := s.works.Front(); e != nil && e.Value.(*work).number <= last; e = e.Next() {
			if m, count = busy, count+1; count == 2 {
				return m, count
			}
			if busy.Client.ID() != 0 {
				break
			}
		}
	}
	return m, count
}

// only returns the one member that a message sent after request number last can be
// for: sole if there is no work. Without one, later says that it may yet be known.
// A question is never risked on a cancelled call's having ended, but a log line is.
func (l *workload) only(sole *Member, last uint64, question bool) (m *Member, later bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, count := l.suspects(last)
	if count == 0 && sole != nil && sole.Client.ID() != 0 {
		m = sole
	}
	if m == nil || count > 1 || l.abandonedByOthers(m.Client.ID()) && (question || time.Now().Before(l.doubtUntil)) {
		return nil, count > 0
	}
	return m, false
}

// awaitOnly waits until all but one of the suspects' calls have ended. A call that
// waits for its question cannot be among those.
func (l *workload) awaitOnly(ctx context.Context, last uint64) *Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		m, count := l.suspects(last)
		if count == 0 || count == 1 && !l.abandonedByOthers(m.Client.ID()) {
			return m
		}
		if !l.await(ctx) {
			return nil
		}
	}
}

// calls returns the oldest of a member's calls, or with nil of everyone's, and what
// they are about.
func (l *workload) calls(of *Member, last uint64) (callers []Caller, subjects []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	shares := l.live
	if of != nil {
		shares = map[*Member]*share{of: l.live[of]}
	}
	for _, s := range shares {
		for e := s.front(); e != nil && len(callers) < maxCarriers && e.Value.(*work).number <= last; e = e.Next() {
			callers, subjects = append(callers, e.Value.(*work).caller), append(subjects, e.Value.(*work).subject)
		}
	}
	return callers, subjects
}

func (s *share) front() *list.Element {
	if s == nil {
		return nil
	}
	return s.works.Front()
}
