package lines

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const bom = "\xef\xbb\xbf"

func readerOf(r io.ReadCloser, limit int) *reader {
	return newReader(r, func(int) int { return limit }, r.Close)
}

// readAll returns the messages, with "!" before the excerpt of an oversized one.
func readAll(r io.Reader, limit int) (messages []string, err error) {
	reader := readerOf(io.NopCloser(r), limit)
	for {
		in, err := reader.read()
		switch {
		case err != nil:
			return messages, err
		case in.TooLarge != nil:
			messages = append(messages, "!"+string(in.Data))
		default:
			messages = append(messages, string(in.Data))
		}
	}
}

func TestLineReader(t *testing.T) {
	const limit = 100_000
	a := func(n int) string { return strings.Repeat("a", n) }
	for name, tc := range map[string]struct {
		stream string
		want   []string
	}{
		"CRLF and blanks":    {"1\r\n\r\n \n 2\n", []string{"1", "2"}},
		"BOM":                {bom + "1\n" + bom + "\n" + bom + "2", []string{"1", "2"}},
		"cut short":          {"1\n{\"a\":", []string{"1"}},
		"at the limit":       {a(limit) + "\n1\n" + a(limit) + "\n", []string{a(limit), "1", a(limit)}},
		"over the limit":     {bom + "<" + a(limit) + ">\n1\n", []string{"!<" + a(2*excerptSize-5) + ">", "1"}},
		"framed":             {"Content-Length: 3\r\nContent-Type: x\r\n\r\n{\n}content-length:4\n\n[]\r\n1\n", []string{"{\n}", "[]", "1"}},
		"framed, cut short":  {"Content-Length: 3\r\n\r\n{", nil},
		"a header in a log":  {"Content-Length: 9\n{}\r\nContent-Length: 9\n[{}]\n", []string{"{}", "[{}]"}},
		"a header of no use": {"Content-Length: -1\n1\n", []string{"Content-Length: -1", "1"}},
	} {
		for _, r := range []io.Reader{strings.NewReader(tc.stream), iotest.OneByteReader(strings.NewReader(tc.stream))} {
			if got, err := readAll(r, limit); !slices.Equal(got, tc.want) || !errors.Is(err, io.EOF) {
				t.Errorf("%s: got %.60q, %v", name, got, err)
			}
		}
	}
}

func TestTheLimitInForceAppliesToAReadThatHasBegun(t *testing.T) {
	r, w := io.Pipe()
	var limit atomic.Int64
	limit.Store(5)
	go func() {
		_, _ = io.WriteString(w, "123")
		limit.Store(10)
		_, _ = io.WriteString(w, "456789\n")
	}()
	if msg, err := newReader(r, func(int) int { return int(limit.Load()) }, r.Close).read(); err != nil || msg.TooLarge != nil {
		t.Errorf("got %+v, %v", msg, err)
	}
}

func TestAnExcerptHoldsNothingOfTheNextLine(t *testing.T) {
	if got, _ := readAll(strings.NewReader("123456\n7\n"), 5); !slices.Equal(got, []string{"!123456", "7"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnOversizedFrameEndsTheStream(t *testing.T) {
	_, err := readAll(strings.NewReader("Content-Length: 999999999\n\n"), 100)
	if _, ok := errors.AsType[*TooLargeError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestAnEndlessLineTakesBoundedMemoryAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 100_000
		r, w := io.Pipe()
		go func() {
			for chunk := make([]byte, 1<<20); ; time.Sleep(100 * time.Millisecond) {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		}()
		reader := readerOf(r, limit)
		_, err := reader.read()
		if _, ok := errors.AsType[*TooLargeError](err); !ok || cap(reader.buf) > limit+smallBuffer {
			t.Errorf("got %v, with a buffer of %d bytes", err, cap(reader.buf))
		}
		time.Sleep(time.Second) // The writer notices.
	})
}

func TestALargeBufferIsGivenBack(t *testing.T) {
	reader := readerOf(io.NopCloser(strings.NewReader(strings.Repeat("a", 1<<20)+"\n1\n")), 2<<20)
	for range 2 {
		if _, err := reader.read(); err != nil {
			t.Fatal(err)
		}
	}
	if len(reader.buf) != smallBuffer {
		t.Errorf("it still holds %d bytes", len(reader.buf))
	}
}

// FuzzLineReader checks that the messages do not depend on how the stream was
// cut into reads, and that none is empty or over the limit.
func FuzzLineReader(f *testing.F) {
	f.Add([]byte(bom+"{}\r\n\n[1]"), uint8(10))
	f.Add([]byte("Content-Length: 2\r\n\r\n{}Content-Length: 1\n{}\n"), uint8(30))
	f.Add([]byte("123456789\n1\n"), uint8(3))
	f.Fuzz(func(t *testing.T, stream []byte, limit uint8) {
		whole, _ := readAll(bytes.NewReader(stream), int(limit))
		dripped, _ := readAll(iotest.OneByteReader(bytes.NewReader(stream)), int(limit))
		same := func(a, b string) bool { return a == b || a[0] == '!' && b[0] == '!' }
		if !slices.EqualFunc(whole, dripped, same) {
			t.Fatalf("%q at once, %q byte by byte", whole, dripped)
		}
		for _, message := range whole {
			if message == "" || message[0] != '!' && len(message) > int(limit) {
				t.Fatalf("got %q", message)
			}
		}
	})
}
