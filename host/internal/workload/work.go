package workload

import (
	"container/list"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// turnPatience is how long a call waits for other clients' calls to end.
const turnPatience = 2 * time.Second

var errCallEnded = errors.New("the call that caused it has ended")

// Options describe a request.
type Options struct {
	// Subject names its tool, prompt or method.
	Subject string
	// Since is when it arrived.
	Since   time.Time
	Timeout time.Duration
	// MayAsk says that it may cause a question, and so must not overlap with other
	// clients' work. Regardless lets it, once it has waited in vain.
	MayAsk, Regardless bool
	// KeepsQuestions leaves them open after its answer, as a server's only client would.
	KeepsQuestions bool
}

// A Work is one request, and its [upstream.Watcher].
type Work[P Party, C Caller] struct {
	load    *Load[P, C]
	number  uint64
	client  uint64
	options Options

	// These are guarded by load.mu. The first three are zero once it is no longer live.
	party            P
	caller           C
	place            *list.Element
	abandoned, ended bool
}

// An asked question was caused by a request with a number from first to last.
type asked struct {
	question    *upstream.Question
	first, last uint64
}

// Enter adds a request in its turn. It returns nil if that does not come.
func (l *Load[P, C]) Enter(ctx context.Context, party P, caller C, options Options) *Work[P, C] {
	w := &Work[P, C]{load: l, client: party.ID(), options: options, party: party, caller: caller}
	l.mu.Lock()
	defer l.mu.Unlock()
	if (options.MayAsk || l.mayAsk > 0) && !w.awaitTurn(ctx) && options.MayAsk && !options.Regardless {
		return nil
	}
	if l.live == nil {
		l.live, l.abandoned = map[P]*share{}, map[uint64]int{}
	}
	if l.live[party] == nil {
		l.live[party] = &share{}
	}
	l.last++
	w.number, w.place = l.last, l.live[party].works.PushBack(w)
	w.count(+1)
	return w
}

func (w *Work[P, C]) awaitTurn(ctx context.Context) bool {
	l, since := w.load, w.options.Since
	if w.options.MayAsk {
		since = time.Now() // It has more to lose by giving up.
	}
	patient, cancel := context.WithDeadline(ctx, since.Add(turnPatience))
	defer cancel()
	for !w.options.MayAsk || !l.abandonedByOthers(w.client) {
		if !w.isCrowded() {
			return true
		}
		if !l.await(patient) {
			break
		}
	}
	return false
}

// isCrowded reports whether a question would be in doubt between w and another client.
// One that has been asked already is busy answering.
func (w *Work[P, C]) isCrowded() bool {
	for party, other := range w.load.live {
		if (party != w.party || w.client == 0) && (w.options.MayAsk || other.mayAsk > len(other.questions)) {
			return true
		}
	}
	return false
}

func (w *Work[P, C]) count(change int) {
	if w.options.MayAsk {
		w.load.mayAsk += change
		w.load.live[w.party].mayAsk += change
	}
}

// Origin returns its number, and its party and caller while it is live.
func (w *Work[P, C]) Origin() (uint64, P, C) {
	w.load.mu.Lock()
	defer w.load.mu.Unlock()
	return w.number, w.party, w.caller
}

// Progress implements [upstream.Watcher].
func (w *Work[P, C]) Progress(msg jsonrpc.Message) {
	var none P
	if _, party, caller := w.Origin(); party != none {
		caller.Progress(msg)
	}
}

// Abandoned implements [upstream.Watcher].
func (w *Work[P, C]) Abandoned() {
	l := w.load
	var orphans []asked
	l.mu.Lock()
	if !w.ended {
		orphans, w.abandoned, l.doubtUntil = w.leave(), true, time.Now().Add(w.options.Timeout)
		l.abandoned[w.client]++
	}
	l.mu.Unlock()
	withdraw(orphans)
}

// Ended implements [upstream.Watcher].
func (w *Work[P, C]) Ended() {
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
	if !w.options.KeepsQuestions {
		withdraw(orphans)
	}
}

// leave returns the questions that no live work can have caused any more.
func (w *Work[P, C]) leave() (orphans []asked) {
	l, s := w.load, w.load.live[w.party]
	w.count(-1)
	s.works.Remove(w.place)
	oldest := uint64(Any)
	if front := s.works.Front(); front != nil {
		oldest = front.Value.(*Work[P, C]).number
	} else {
		delete(l.live, w.party)
	}
	s.questions = slices.DeleteFunc(s.questions, func(a asked) bool {
		orphaned := a.last < oldest || a.first == w.number && a.last == w.number
		if orphaned {
			orphans = append(orphans, a)
		}
		return orphaned
	})
	var gone Work[P, C]
	w.party, w.caller, w.place = gone.party, gone.caller, nil
	l.announce()
	return orphans
}

func withdraw(orphans []asked) {
	for _, a := range orphans {
		a.question.Refuse(errCallEnded)
	}
}

// NoteQuestion has a question withdrawn once the party's requests with numbers from
// first to last have ended.
func (l *Load[P, C]) NoteQuestion(party P, q *upstream.Question, first, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.live[party]; s != nil {
		s.questions = append(slices.DeleteFunc(s.questions, func(a asked) bool { return !a.question.Open() }), asked{q, first, last})
		l.announce()
	}
}
