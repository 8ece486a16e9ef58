package sse

import (
	"bytes"
	"errors"
	"io"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

const testLimit = 16

// readAll lists a stream's events as "type|id|data".
func readAll(r *Reader) (events []string) {
	for {
		switch event, err := r.Next(); {
		case errors.Is(err, ErrTooLarge):
			events = append(events, "too large")
		case err != nil:
			return events
		default:
			events = append(events, event.Type+"|"+event.ID+"|"+string(event.Data))
		}
	}
}

var streams = []struct {
	name, stream string
	want         []string
}{
	{"fields", "event: e\nid: 1\ndata: a\n\ndata:b\n\n", []string{"e|1|a", "|1|b"}},
	{"line ends", "data: a\r\n\r\ndata: b\r\rdata: c\n\r", []string{"||a", "||b", "||c"}},
	{"byte order mark", "\uFEFFdata: a\n\n", []string{"||a"}},
	{"several lines", "data: a\ndata\ndata:  b\n\n", []string{"||a\n\n b"}},
	{"empty data", "id: 1\ndata:\n\n", []string{"|1|"}},
	{"no data", ": hello\n\nevent: e\nother: x\n\ndata: a\n\n", []string{"||a"}},
	{"cut short", "data: a\n\ndata: b\n", []string{"||a"}},
	{"id with NUL", "id: 1\nid: 2\x00\ndata: a\n\n", []string{"|1|a"}},
	{"at the limit", "data: 0123456789abcdef\n\n", []string{"||0123456789abcdef"}},
	{"over the limit", "data: 01234567\ndata: 89abcdef\ndata: x\nid: 2\n\ndata: a\n\n", []string{"too large", "|2|a"}},
	{"huge data", "data: " + strings.Repeat("x", 50_000) + "\n\ndata: a\n\n", []string{"too large", "||a"}},
	{"huge id", "id: 1\nid: " + strings.Repeat("x", 50_000) + "\ndata: a\n\n", []string{"||a"}},
}

func TestReader(t *testing.T) {
	for _, tt := range streams {
		t.Run(tt.name, func(t *testing.T) {
			for _, src := range []io.Reader{strings.NewReader(tt.stream), iotest.OneByteReader(strings.NewReader(tt.stream))} {
				if got := readAll(NewReader(src, testLimit)); !slices.Equal(got, tt.want) {
					t.Errorf("from a %T: got %q, want %q", src, got, tt.want)
				}
			}
		})
	}
}

func TestReaderDoesNotReadAhead(t *testing.T) {
	for stream, want := range map[string]error{
		"data: a\r\r": nil,
		"data: " + strings.Repeat("x", 2*maxFieldSize): ErrTooLarge,
	} {
		src := io.MultiReader(strings.NewReader(stream), iotest.ErrReader(errors.New("read too far")))
		if _, err := NewReader(src, testLimit).Next(); !errors.Is(err, want) {
			t.Errorf("%.10q: got %v, want %v", stream, err, want)
		}
	}
}

func TestResumeKeepsOnlyCompleteEvents(t *testing.T) {
	r := NewReader(strings.NewReader("id: 1\nretry: 20\nretry: -1\n\nid: 2\ndata: lost\ndata: ha"), testLimit)
	readAll(r)
	if r.LastID() != "1" || r.Retry() != 20*time.Millisecond {
		t.Errorf("id %q and retry %v, want 1 and 20ms", r.LastID(), r.Retry())
	}
	r.Resume(strings.NewReader("retry: 9999999999999999999\ndata: a\n\n"))
	if got := readAll(r); !slices.Equal(got, []string{"|1|a"}) || r.Retry() != maxRetry {
		t.Errorf("got %q and retry %v", got, r.Retry())
	}
}

func TestWriter(t *testing.T) {
	rec := httptest.NewRecorder()
	w := NewWriter(rec)
	err := errors.Join(w.WriteComment("a\nb"), w.WriteEvent(Event{Type: "e\r", ID: "1\n2", Data: []byte("{\r\n\n}")}))
	if want := ": a b\n\nevent: e \nid: 1 2\ndata: {   }\n\n"; err != nil || rec.Body.String() != want || !rec.Flushed {
		t.Errorf("wrote %q (flushed: %t, error: %v), want %q", rec.Body, rec.Flushed, err, want)
	}

	reader, closed := io.Pipe()
	_ = reader.Close()
	if err := NewWriter(closed).WriteEvent(Event{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("writing to a closed pipe: %v", err)
	}
}

// FuzzReader checks that events depend neither on how a stream is cut into
// reads nor on its line ends, and that no data makes the Writer write two.
func FuzzReader(f *testing.F) {
	for _, tt := range streams {
		f.Add(tt.stream[:min(len(tt.stream), 200)])
	}
	lineEnd := regexp.MustCompile("\r\n?")
	f.Fuzz(func(t *testing.T, stream string) {
		want := readAll(NewReader(strings.NewReader(lineEnd.ReplaceAllString(stream, "\n")), len(stream)))
		got := readAll(NewReader(iotest.OneByteReader(strings.NewReader(stream)), len(stream)))
		if !slices.Equal(got, want) {
			t.Errorf("byte by byte: got %q, want %q", got, want)
		}

		for r := NewReader(strings.NewReader(stream), testLimit); ; {
			event, err := r.Next()
			if len(event.Data) > testLimit {
				t.Errorf("an event of %d bytes got past the limit", len(event.Data))
			}
			if errors.Is(err, io.EOF) {
				break
			}
		}

		var written bytes.Buffer
		if err := NewWriter(&written).WriteEvent(Event{Data: []byte(stream)}); err != nil {
			t.Fatal(err)
		}
		want = []string{"||" + strings.NewReplacer("\r", " ", "\n", " ").Replace(stream)}
		if got := readAll(NewReader(&written, len(stream))); !slices.Equal(got, want) {
			t.Errorf("written and read back: got %q, want %q", got, want)
		}
	})
}
