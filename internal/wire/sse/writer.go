package sse

import (
	"bufio"
	"bytes"
	"io"
)

// A Writer writes an event stream. Every raw CR and LF that it is given becomes
// a space, so one event never becomes two, and JSON keeps its meaning. It is
// not safe for concurrent use.
type Writer struct {
	dst io.Writer
	buf *bufio.Writer // Its errors stick, so only the flush is checked.
}

// NewWriter returns a Writer that flushes dst after each event, if dst is an
// [net/http.Flusher].
func NewWriter(dst io.Writer) *Writer {
	return &Writer{dst: dst, buf: bufio.NewWriter(dst)}
}

// WriteEvent sends one event, leaving out an empty Type or ID.
func (w *Writer) WriteEvent(event Event) error {
	if event.Type != "" {
		w.field("event", []byte(event.Type))
	}
	if event.ID != "" {
		w.field("id", []byte(event.ID))
	}
	w.field("data", event.Data)
	return w.finish()
}

// WriteComment sends a line that readers ignore, which keeps a quiet stream
// from being cut.
func (w *Writer) WriteComment(text string) error {
	w.field("", []byte(text))
	return w.finish()
}

func (w *Writer) field(name string, value []byte) {
	_, _ = w.buf.WriteString(name + ": ")
	// Two searches for one byte are many times faster than one for either.
	separator := ""
	for line := range bytes.SplitSeq(value, []byte("\n")) {
		for part := range bytes.SplitSeq(line, []byte("\r")) {
			_, _ = w.buf.WriteString(separator)
			_, _ = w.buf.Write(part)
			separator = " "
		}
	}
	_ = w.buf.WriteByte('\n')
}

func (w *Writer) finish() error {
	_ = w.buf.WriteByte('\n')
	if err := w.buf.Flush(); err != nil {
		return err
	}
	if flusher, ok := w.dst.(interface{ Flush() }); ok {
		flusher.Flush()
	}
	return nil
}
