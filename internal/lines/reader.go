package lines

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"
)

const (
	smallBuffer = 16 << 10
	// excerptSize is how much is kept of each end of an oversized message.
	excerptSize = 512
	// discardPatience is how long an oversized line gets to reach its end.
	// After that the stream is beyond repair.
	discardPatience = 5 * time.Second
)

// A reader splits a stream into messages without copying them.
type reader struct {
	r     io.ReadCloser
	limit Limit
	// abort closes r.
	abort func() error
	small []byte
	// large lends a buffer for big messages. Between them it lies in the pool,
	// where the next one finds it warm or the collector frees it.
	large      sync.Pool
	buf        []byte
	start, end int // buf[start:end] is unread
}

func newReader(r io.ReadCloser, limit Limit, abort func() error) *reader {
	small := make([]byte, smallBuffer)
	return &reader{r: r, limit: limit, abort: abort, small: small, buf: small}
}

func (l *reader) read() (Message, error) {
	for {
		l.shrink()
		msg, err := l.line()
		if err != nil || msg.TooLarge != nil {
			return msg, err
		}
		if size, ok := contentLength(msg.Data); ok {
			msg, err = l.framed(size)
		}
		if err != nil || msg.TooLarge != nil || len(msg.Data) > 0 {
			return msg, err
		}
	}
}

// trim drops a byte order mark and the white space around a message.
func trim(text []byte) []byte {
	if last := len(text) - 1; last > 0 && text[0] == '{' && text[last] == '}' {
		return text
	}
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))
}

func (l *reader) line() (Message, error) {
	for searched := 0; ; {
		unread := l.buf[l.start:l.end]
		size := len(unread)
		i := bytes.IndexByte(unread[searched:], '\n')
		if i >= 0 {
			size = searched + i
		}
		limit := l.limit(size)
		switch {
		case size > limit:
			return l.discardLine(limit)
		case i >= 0:
			l.start += size + 1
			return Message{Data: trim(unread[:size])}, nil
		}
		searched = size
		if err := l.fill(limit); err != nil {
			// A last line needs no newline, but one cut short is no message.
			last := trim(l.buf[l.start:l.end])
			l.start = l.end
			if errors.Is(err, io.EOF) && json.Valid(last) {
				return Message{Data: last}, nil
			}
			return Message{}, err
		}
	}
}

func (l *reader) discardLine(limit int) (Message, error) {
	giveUp := time.AfterFunc(discardPatience, func() { _ = l.abort() })
	defer giveUp.Stop()

	head, _, _ := bytes.Cut(l.buf[l.start:min(l.start+excerptSize, l.end)], []byte("\n"))
	l.start += len(head)
	excerpt := bytes.Clone(head)
	for {
		unread := l.buf[l.start:l.end]
		if i := bytes.IndexByte(unread, '\n'); i >= 0 {
			l.start += i + 1
			excerpt = append(excerpt, unread[max(0, i-excerptSize):i]...)
			return Message{Data: trim(excerpt), TooLarge: &TooLargeError{limit}}, nil
		}
		l.start = max(l.start, l.end-excerptSize)
		if l.fill(limit) != nil {
			return Message{}, fmt.Errorf("%w, and its line never ended", &TooLargeError{limit})
		}
	}
}

func contentLength(line []byte) (int, bool) {
	const header = "content-length:"
	if len(line) <= len(header) || line[0] == '{' || !bytes.EqualFold(line[:len(header)], []byte(header)) {
		return 0, false
	}
	size, err := strconv.Atoi(string(bytes.TrimSpace(line[len(header):])))
	return size, err == nil && size > 0
}

// framed reads what follows a Content-Length header: more headers, a blank
// line, and the body.
func (l *reader) framed(size int) (Message, error) {
	limit := l.limit(size)
	if size > limit {
		return Message{}, fmt.Errorf("%w, by its Content-Length header", &TooLargeError{limit})
	}
	for {
		header, err := l.line()
		text := header.Data
		if err != nil || header.TooLarge != nil || len(text) > 0 && (text[0] == '{' || text[0] == '[') {
			return header, err // It was a stray log line, not framing.
		}
		if len(text) == 0 {
			break
		}
	}
	for l.end-l.start < size {
		if err := l.fill(limit); err != nil {
			return Message{}, err
		}
	}
	l.start += size
	return Message{Data: trim(l.buf[l.start-size : l.start])}, nil
}

// fill reads at least one more byte.
func (l *reader) fill(limit int) error {
	switch {
	case l.start == l.end:
		l.start, l.end = 0, 0
	case l.end < len(l.buf):
	case l.start > 0:
		l.moveTo(l.buf)
	default:
		l.grow(limit)
	}
	for {
		n, err := l.r.Read(l.buf[l.end:])
		l.end += n
		if n > 0 {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (l *reader) grow(limit int) {
	if lent, ok := l.large.Get().(*[]byte); ok && len(*lent) > len(l.buf) {
		l.moveTo(*lent)
		return
	}
	if len(l.buf) >= wideMessage {
		widen(l.r)
	}
	l.moveTo(make([]byte, min(4*len(l.buf), limit+smallBuffer)))
}

func (l *reader) shrink() {
	if len(l.buf) > smallBuffer && l.end-l.start < smallBuffer {
		lent := l.buf
		l.moveTo(l.small)
		l.large.Put(&lent)
	}
}

func (l *reader) moveTo(buf []byte) {
	l.buf, l.start, l.end = buf, 0, copy(buf, l.buf[l.start:l.end])
}
