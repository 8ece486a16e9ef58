package testserver

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"sync"
	"unicode/utf16"
)

// frames yields what arrives as lines or with a Content-Length header.
func frames(r io.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		in := bufio.NewReaderSize(r, 64<<10)
		length := 0
		for {
			frame, err := in.ReadBytes('\n')
			frame = bytes.TrimRight(frame, "\r\n")
			if digits, ok := bytes.CutPrefix(frame, []byte("Content-Length: ")); ok {
				length, _ = strconv.Atoi(string(digits))
				continue
			}
			if len(frame) == 0 && length > 0 {
				frame, err = io.ReadAll(io.LimitReader(in, int64(length)))
				length = 0
			}
			if len(frame) > 0 && !yield(frame) || err != nil {
				return
			}
		}
	}
}

// output writes to stdout in the framing and encoding that the flags ask for.
// It ignores write errors, as a careless server would.
type output struct {
	opts *options

	mu      sync.Mutex // guards the rest, and keeps messages whole
	w       *bufio.Writer
	started bool
	muted   bool
}

func newOutput(opts *options) *output {
	return &output{opts: opts, w: bufio.NewWriterSize(os.Stdout, 64<<10)}
}

// message sends the parts as one message.
func (o *output) message(parts ...[]byte) {
	if o.opts.noise {
		o.line("Listening on stdio...")
		o.line("")
		o.line(`{"level":30,"id":1,"msg":"handling a request"}`)
	}
	if o.opts.framing == "content-length" {
		body := bytes.Join(parts, nil)
		o.write(fmt.Appendf(nil, "Content-Length: %d\r\n\r\n", len(body)), body)
		return
	}
	o.write(append(parts, o.lineEnd())...)
}

func (o *output) line(text string) { o.write([]byte(text), o.lineEnd()) }

func (o *output) lineEnd() []byte {
	switch o.opts.framing {
	case "crlf":
		return []byte("\r\n")
	case "crcrlf":
		return []byte("\r\r\n")
	}
	return []byte("\n")
}

func (o *output) write(parts ...[]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.muted {
		return
	}
	if !o.started && (o.opts.encoding == "bom" || o.opts.encoding == "utf16") {
		_, _ = o.w.Write(o.encode([]byte("\uFEFF")))
	}
	o.started = true
	for _, part := range parts {
		_, _ = o.w.Write(o.encode(part))
	}
	_ = o.w.Flush()
}

func (o *output) encode(text []byte) (encoded []byte) {
	switch o.opts.encoding {
	case "utf16":
		for _, unit := range utf16.Encode(bytes.Runes(text)) {
			encoded = binary.LittleEndian.AppendUint16(encoded, unit)
		}
	case "latin1":
		for _, r := range string(text) {
			if r > 0xFF {
				r = '?'
			}
			encoded = append(encoded, byte(r))
		}
	default:
		return text
	}
	return encoded
}

func (o *output) mute() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.muted = true
}

func floodStderr(size int) {
	const line = "testserver: one more line of a flood on stderr, sixty-four long\n"
	if size > 0 {
		_, _ = os.Stderr.Write(bytes.Repeat([]byte(line), size/len(line)+1)[:size])
	}
}
