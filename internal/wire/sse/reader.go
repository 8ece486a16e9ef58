// Package sse reads and writes text/event-stream, the format of server-sent
// events.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// MediaType is the content type of an event stream.
const MediaType = "text/event-stream"

const (
	// maxFieldSize bounds every line but data. A longer one is ignored, and
	// leaves the stream without an id if it held one.
	maxFieldSize = 8 << 10
	// maxRetry bounds the delay that a stream can ask for.
	maxRetry = time.Hour
	// maxIdleBuffer is the most memory that a Reader keeps between events.
	maxIdleBuffer = 1 << 20
)

// ErrTooLarge reports an event whose data is over the limit. The [Reader] stays
// usable, and goes on with the event after it.
var ErrTooLarge = errors.New("the event is too large")

// An Event is one message of a stream.
type Event struct {
	// Type is empty for the default, which means "message".
	Type string
	// ID is the point from which the stream would resume after this event.
	ID   string
	Data []byte
}

// IsMessage reports whether the event has the default type.
func (e Event) IsMessage() bool { return e.Type == "" || e.Type == "message" }

// A Reader parses an event stream in bounded memory.
type Reader struct {
	lines lineReader
	limit int

	lastID string
	retry  time.Duration

	// The event being read. Each of its data lines ends in LF.
	event    Event
	tooLarge bool
}

// NewReader returns a Reader for events with at most limit bytes of data.
func NewReader(src io.Reader, limit int) *Reader {
	return &Reader{lines: lineReader{src: bufio.NewReaderSize(src, 16<<10)}, limit: limit}
}

// Resume goes on with the same stream over a new connection. It drops any
// unfinished event, and keeps [Reader.LastID] and [Reader.Retry].
func (r *Reader) Resume(src io.Reader) {
	r.lines.src.Reset(src)
	r.lines = lineReader{src: r.lines.src}
	r.event, r.tooLarge = Event{ID: r.lastID}, false
}

// LastID returns the id in force after the last complete event, or "".
func (r *Reader) LastID() string { return r.lastID }

// ForgetID clears [Reader.LastID], for when the server no longer knows it.
func (r *Reader) ForgetID() { r.lastID, r.event.ID = "", "" }

// Retry returns how long the stream asked us to wait before reconnecting, or 0.
func (r *Reader) Retry() time.Duration { return r.retry }

// Next returns the next event that has a data field, even an empty one. The
// data is valid until the next call. An event that the end of the stream cuts
// short is dropped.
func (r *Reader) Next() (Event, error) {
	for {
		// The line is read in after the data so far, which spares a second buffer.
		held := len(r.event.Data)
		buf, err := r.lines.appendLine(r.event.Data, max(r.limit-held, 0)+maxFieldSize)
		if err != nil {
			return Event{}, err
		}
		line := buf[held:]
		r.event.Data = buf[:held]

		if len(line) == 0 {
			if event, ok := r.finishEvent(); ok {
				return event, nil
			}
		} else if err := r.takeField(line); err != nil {
			return Event{}, err
		}
	}
}

func (r *Reader) takeField(line []byte) error {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	if string(name) == "data" {
		return r.takeData(value)
	}
	if len(line) >= maxFieldSize {
		value = nil
	}
	switch string(name) {
	case "event":
		r.event.Type = string(value)
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			r.event.ID = string(value)
		}
	case "retry":
		if ms, err := strconv.ParseUint(string(value), 10, 64); err == nil {
			r.retry = time.Duration(min(ms, uint64(maxRetry.Milliseconds()))) * time.Millisecond
		}
	}
	return nil
}

func (r *Reader) takeData(value []byte) error {
	switch {
	case r.tooLarge:
	case len(r.event.Data)+len(value) > r.limit:
		r.event.Data, r.tooLarge = nil, true
		return ErrTooLarge
	default:
		r.event.Data = append(append(r.event.Data, value...), '\n')
	}
	return nil
}

func (r *Reader) finishEvent() (event Event, hasData bool) {
	event = r.event
	r.lastID = event.ID
	r.event, r.tooLarge = Event{ID: event.ID}, false
	if cap(event.Data) <= maxIdleBuffer {
		r.event.Data = event.Data[:0]
	}
	event.Data, hasData = bytes.CutSuffix(event.Data, []byte("\n"))
	return event, hasData
}
