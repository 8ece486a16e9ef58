package listener

import "sync"

// letters spares each large message an allocation.
var letters = sync.Pool{New: func() any { return new([]byte) }}

// A mailbox carries messages from the goroutine that reads a server to the one
// that writes to a client, so that a slow client holds up nobody else. It is a
// [gateway.Responder].
type mailbox struct {
	// limit is how far the client may fall behind, in bytes, before it is dropped.
	limit int
	// answerOnly is for a client that takes no event stream.
	answerOnly bool
	news       chan struct{}

	mu      sync.Mutex
	pending delivery
	size    int
}

// A delivery is what has come since the last. Its buffers go back to letters.
type delivery struct {
	messages []*[]byte
	answer   *[]byte
	// last says that nothing follows.
	last bool
}

func letter(msg []byte) *[]byte {
	buf := letters.Get().(*[]byte)
	*buf = append((*buf)[:0], msg...)
	return buf
}

func (m *mailbox) Send(msg []byte) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending.last || m.answerOnly {
		return false
	}
	defer m.signal()
	if m.size > m.limit {
		m.pending = delivery{last: true}
		return false
	}
	m.pending.messages, m.size = append(m.pending.messages, letter(msg)), m.size+len(msg)
	return true
}

func (m *mailbox) Finish(answer []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.pending.last && answer != nil {
		m.pending.answer = letter(answer)
	}
	m.pending.last = true
	m.signal()
}

func (m *mailbox) signal() {
	select {
	case m.news <- struct{}{}:
	default:
	}
}

func (m *mailbox) take() delivery {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := m.pending
	m.pending, m.size = delivery{last: d.last}, 0
	return d
}
