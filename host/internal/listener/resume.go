package listener

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

const (
	// What has been written may have been lost with its connection, and so is kept:
	// streamHistory bytes for each stream, besides its last letter, and allHistory
	// for all streams. Each letter counts as letterOverhead more than its size.
	streamHistory  = 1 << 20
	allHistory     = 64 << 20
	letterOverhead = 1 << 10

	// The name of a stream begins with one of these. An event's id is that name, a
	// dash, and the number of its letter.
	ownStream     = "s"
	requestStream = "r"
)

// streams are those of one session that a client could resume.
type streams struct {
	// life is the session's.
	life context.Context
	// window is how long a stream waits for its client.
	window time.Duration
	// history counts the bytes that all sessions keep.
	history *atomic.Int64

	count  atomic.Int64
	byName sync.Map // of *mailbox
}

// A resumable is what a mailbox needs to outlive its connection. The mailbox's
// mutex guards it.
type resumable struct {
	streams *streams
	name    string
	history []letter
	size    int
	// stopWaiting is set while the stream has no client.
	stopWaiting func()
}

// add makes a mailbox's stream resumable, and returns its name.
func (ss *streams) add(m *mailbox, kind string) string {
	name := kind + strconv.FormatInt(ss.count.Add(1), 10)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.resumable = &resumable{streams: ss, name: name}
	ss.byName.Store(name, m)
	return name
}

func eventID(stream string, letter int) string { return stream + "-" + strconv.Itoa(letter) }

var errStreamGone = refuse(http.StatusGone, "that stream cannot be resumed: what followed its Last-Event-ID is no longer kept")

// resume gives a reply the stream that an event was on, from after that event.
func (ss *streams) resume(out *reply, lastEvent string) error {
	name, number, _ := strings.Cut(lastEvent, "-")
	after, err := strconv.Atoi(number)
	found, ok := ss.byName.Load(name)
	if err != nil || !ok || !found.(*mailbox).rewind(after, out.news) {
		return errStreamGone
	}
	out.mailbox, out.stream, out.position = found.(*mailbox), name, after
	return nil
}

// rewind hands the mailbox to another reply, and ends the one before: a client that
// reconnects may not have been able to close that.
func (m *mailbox) rewind(after int, news chan struct{}) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.resumable
	if r == nil || r.isOwn() && m.finished {
		return false
	}
	again := slices.DeleteFunc(slices.Clone(r.history), func(l letter) bool { return l.number <= after })
	r.forget(len(r.history))
	for _, l := range again {
		m.unread.Hold(len(*l.data))
	}
	m.letters = append(again, m.letters...)
	// The last write may have arrived without our hearing that it had left.
	if len(m.letters) > 0 && m.letters[0].number <= after {
		m.unread.Release(len(*m.letters[0].data))
		m.letters = m.letters[1:]
	}
	if r.stopWaiting != nil {
		r.stopWaiting()
		r.stopWaiting = nil
	}
	m.signal()
	m.news = news
	return true
}

// awaitClient closes a mailbox that has no reply, at once or when its client has had
// time to come back. A request that is still running gets that time after its answer.
// The caller holds m.mu.
func (m *mailbox) awaitClient() {
	switch r := m.resumable; {
	case m.news != nil:
	case r == nil, m.finished && (r.isOwn() || len(m.letters)+len(r.history) == 0):
		m.close()
	case r.stopWaiting == nil && (m.finished || r.isOwn()):
		waiting, cancel := context.WithTimeout(r.streams.life, r.streams.window)
		stop := context.AfterFunc(waiting, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			if m.news == nil {
				m.close()
			}
		})
		r.stopWaiting = func() {
			stop()
			cancel()
		}
	}
}

func (r *resumable) isOwn() bool { return strings.HasPrefix(r.name, ownStream) }

// waitsFor reports whether a message may wait for a client that may never come back.
// r may be nil.
func (r *resumable) waitsFor(msg []byte, unread *backlog.Account) bool {
	return r != nil && !r.isOwn() && unread.Held()+len(msg) <= streamHistory && !jsonrpc.Split(msg).IsRequest()
}

func (r *resumable) remember(l letter) {
	l.written = time.Now()
	r.history = append(r.history, l)
	r.size += len(*l.data) + letterOverhead
	r.streams.history.Add(int64(len(*l.data) + letterOverhead))
	for len(r.history) > 1 && (r.size > streamHistory || l.written.Sub(r.history[0].written) > r.streams.window) {
		r.forget(1)
	}
	for len(r.history) > 0 && r.streams.history.Load() > allHistory {
		r.forget(1)
	}
}

// forget drops the oldest n letters of the history.
func (r *resumable) forget(n int) {
	for _, l := range r.history[:n] {
		r.size -= len(*l.data) + letterOverhead
		r.streams.history.Add(-int64(len(*l.data) + letterOverhead))
	}
	clear(r.history[:n])
	r.history = r.history[n:]
}

func (r *resumable) end() {
	r.forget(len(r.history))
	r.streams.byName.Delete(r.name)
	if r.stopWaiting != nil {
		r.stopWaiting()
	}
}
