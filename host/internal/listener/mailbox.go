package listener

import (
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// letters spares each large message an allocation.
var letters = sync.Pool{New: func() any { return new([]byte) }}

// A letter is one message in a mailbox.
type letter struct {
	// number counts a mailbox's letters from 1.
	number int
	data   *[]byte
	answer bool
	// written is when it left; zero until then.
	written time.Time
}

// A mailbox carries messages from the goroutine that has them to the one that writes
// to a client, so that a stalled client holds up nobody else. It is a
// [gateway.Responder].
type mailbox struct {
	unread *backlog.Account
	// answerOnly is for a client that takes no event stream.
	answerOnly bool

	mu sync.Mutex
	// news wakes the reply that writes the letters. It is nil while there is none.
	news    chan struct{}
	letters []letter
	count   int
	// finished says that no letter follows, and closed that none is wanted.
	finished, closed bool
	// resumable is set once the client has been given a place to resume from.
	resumable *resumable
}

func (m *mailbox) Send(msg []byte) bool {
	m.mu.Lock()
	refused := m.finished || m.closed || m.answerOnly || m.news == nil && !m.resumable.waitsFor(msg, m.unread)
	m.mu.Unlock()
	return !refused && m.unread.Reserve(len(msg)) && m.put(msg, false)
}

func (m *mailbox) Finish(answer []byte) {
	if answer != nil {
		if !m.unread.Reserve(len(answer)) {
			answer = jsonrpc.Discarded(answer)
			m.unread.Hold(len(answer))
		}
		m.put(answer, true)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finished = true
	m.signal()
	m.awaitClient()
}

// put takes a message that has been counted as unread.
func (m *mailbox) put(msg []byte, answer bool) bool {
	data := letters.Get().(*[]byte)
	if cap(*data) > 2*len(msg)+backlog.Piece {
		letters.Put(data)
		data = new([]byte) // Only its length is counted.
	}
	*data = append((*data)[:0], msg...)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.finished || m.closed {
		m.unread.Release(len(msg))
		return false
	}
	m.count++
	m.letters = append(m.letters, letter{number: m.count, data: data, answer: answer})
	m.signal()
	return true
}

func (m *mailbox) signal() {
	select {
	case m.news <- struct{}{}:
	default:
	}
}

// peek returns the next letter for the reply that listens to news, if there is one
// yet. It stays in the mailbox until it is written.
func (m *mailbox) peek(news chan struct{}) (next letter, over bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.news != news:
		return letter{}, true
	case len(m.letters) == 0:
		return letter{}, m.finished
	}
	return m.letters[0], false
}

// written takes out the letter that peek returned.
func (m *mailbox) written(news chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.news != news {
		return
	}
	l := m.letters[0]
	m.letters[0], m.letters = letter{}, m.letters[1:]
	m.unread.Release(len(*l.data))
	if m.resumable != nil {
		m.resumable.remember(l)
	} else {
		letters.Put(l.data)
	}
}

// leave is the end of the reply that listens to news.
func (m *mailbox) leave(news chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.news == news {
		m.news = nil
		m.awaitClient()
	}
}

// close gives up all letters. The caller holds m.mu.
func (m *mailbox) close() {
	for _, l := range m.letters {
		m.unread.Release(len(*l.data))
	}
	m.letters, m.closed = nil, true
	if m.resumable != nil {
		m.resumable.end()
		m.resumable = nil
	}
}
