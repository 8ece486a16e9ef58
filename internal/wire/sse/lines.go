package sse

import (
	"bufio"
	"bytes"
)

const byteOrderMark = "\uFEFF"

// A lineReader splits a stream at LF, CR or CRLF. It never waits for a byte
// beyond the end of the line, since the next one may be minutes away.
type lineReader struct {
	src     *bufio.Reader
	started bool // the first line, which may have a byte order mark, is behind us
	afterCR bool // an LF that comes next belongs to the previous line
	midLine bool // the previous line was cut short, and its rest is unread
}

// appendLine appends the next line to dst. It returns as soon as it has more
// than limit bytes, and the next call skips the rest of that line.
func (l *lineReader) appendLine(dst []byte, limit int) ([]byte, error) {
	for l.midLine {
		if _, err := l.piece(); err != nil {
			return nil, err
		}
	}
	start := len(dst)
	for {
		piece, err := l.piece()
		if err != nil {
			return nil, err
		}
		dst = append(dst, piece...)
		if !l.midLine || len(dst)-start > limit+len(byteOrderMark) {
			break
		}
	}
	if !l.started {
		l.started = true
		dst = append(dst[:start], bytes.TrimPrefix(dst[start:], []byte(byteOrderMark))...)
	}
	return dst, nil
}

// piece consumes as much of the current line as has arrived.
func (l *lineReader) piece() ([]byte, error) {
	next, err := l.src.Peek(1)
	if err != nil {
		return nil, err
	}
	if l.afterCR {
		l.afterCR = false
		if next[0] == '\n' {
			_, _ = l.src.Discard(1) // Buffered bytes cannot fail.
			return l.piece()
		}
	}
	buffered, _ := l.src.Peek(l.src.Buffered())
	piece, _, _ := bytes.Cut(buffered, []byte("\n"))
	piece, _, l.afterCR = bytes.Cut(piece, []byte("\r"))
	l.midLine = len(piece) == len(buffered)
	_, _ = l.src.Discard(min(len(piece)+1, len(buffered)))
	return piece, nil
}
