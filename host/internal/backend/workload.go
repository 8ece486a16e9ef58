package backend

import (
	"container/list"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// maxCarriers is how many of a client's calls are tried as the carrier of a message.
const maxCarriers = 16

// A workload is whose requests a server is working on. On a shared stream, that
// is all there is to tell whom its own messages are for.
type workload struct {
	mu sync.Mutex
	// live holds each member's *work, oldest first.
	live map[*Member]*list.List
	// abandoned counts, by client, the requests that were cancelled and may go on.
	abandoned map[uint64]int
	// doubtUntil is when the last of those would have timed out.
	doubtUntil time.Time
}

// A work is one request, and its [upstream.Watcher].
type work struct {
	load    *workload
	client  uint64
	timeout time.Duration

	// These are guarded by load.mu, and nil once it is no longer live.
	member *Member
	caller Caller
	place  *list.Element
	// These are guarded by load.mu too.
	abandoned, ended bool
}

func (l *workload) begin(m *Member, caller Caller, timeout time.Duration) *work {
	w := &work{load: l, client: m.Client.ID(), timeout: timeout, member: m, caller: caller}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.live == nil {
		l.live, l.abandoned = map[*Member]*list.List{}, map[uint64]int{}
	}
	if l.live[m] == nil {
		l.live[m] = list.New()
	}
	w.place = l.live[m].PushBack(w)
	return w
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
	l.mu.Lock()
	defer l.mu.Unlock()
	if !w.ended {
		w.leave()
		w.abandoned, l.doubtUntil = true, time.Now().Add(w.timeout)
		l.abandoned[w.client]++
	}
}

// Ended implements [upstream.Watcher].
func (w *work) Ended() {
	l := w.load
	l.mu.Lock()
	defer l.mu.Unlock()
	w.ended = true
	if !w.abandoned {
		w.leave()
	} else if l.abandoned[w.client]--; l.abandoned[w.client] == 0 {
		delete(l.abandoned, w.client)
	}
}

func (w *work) leave() {
	works := w.load.live[w.member]
	if works.Remove(w.place); works.Len() == 0 {
		delete(w.load.live, w.member)
	}
	w.member, w.caller, w.place = nil, nil, nil
}

func (l *workload) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.live) == 0
}

// only returns the one member that the server may be working for; sole if it has no
// work. It returns nil where that would be a guess.
func (l *workload) only(sole *Member) *Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, calls := sole, 0
	for busy, works := range l.live {
		m, calls = busy, works.Len()
		break
	}
	if m == nil || len(l.live) > 1 || m.Client.ID() == 0 && calls != 1 {
		return nil
	}
	others := len(l.abandoned)
	if id := m.Client.ID(); id != 0 && l.abandoned[id] > 0 {
		others--
	}
	if others > 0 && time.Now().Before(l.doubtUntil) {
		return nil
	}
	return m
}

// callers returns the oldest of a member's calls.
func (l *workload) callers(m *Member) (callers []Caller) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if works := l.live[m]; works != nil {
		for e := works.Front(); e != nil && len(callers) < maxCarriers; e = e.Next() {
			callers = append(callers, e.Value.(*work).caller)
		}
	}
	return callers
}
