// Package textfile reads text as editors and shells really save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	// ErrTooLarge reports a file that is over the limit given to [Read].
	ErrTooLarge = errors.New("file is too large")
	// ErrEncoding reports bytes that are not text in an encoding we can tell.
	ErrEncoding = errors.New("not UTF-8 or UTF-16 text")
)

const byteOrderMark = "\uFEFF"

// Read returns the text of a regular file of at most limit bytes, as [Decode]
// does. Its errors name the file.
func Read(path string, limit int64) ([]byte, error) {
	raw, err := ReadBytes(path, limit)
	if err != nil {
		return nil, err
	}
	text, err := Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadBytes is [Read] without the decoding.
func ReadBytes(path string, limit int64) ([]byte, error) {
	// Opening a pipe that nobody writes to would block for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("%s: %w: the limit is %d bytes", path, ErrTooLarge, limit)
	}
	return raw, nil
}

// Decode turns UTF-8 or UTF-16, with or without a byte order mark and with any
// line endings, into UTF-8 with LF. It refuses other encodings, since a guess
// could silently change a path or a password.
func Decode(raw []byte) ([]byte, error) {
	text := raw
	if order := utf16Order(raw); order != nil {
		text = fromUTF16(raw, order)
	}
	text = bytes.TrimLeft(text, byteOrderMark)
	// Python on Windows, writing CRLF in text mode, doubles the CR.
	for _, ending := range []string{"\r\r\n", "\r\n", "\r"} {
		text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
	}

	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is %w; save the file as UTF-8", number, ErrEncoding)
		}
	}
	return text, nil
}

// utf16Order returns nil unless raw is UTF-16. Without a mark, it goes by the
// zero halves of ASCII characters, which must be a quarter of the text.
func utf16Order(raw []byte) binary.ByteOrder {
	var zeros [2]int
	for i, b := range raw {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(raw, []byte{0xFF, 0xFE}):
		return binary.LittleEndian
	case bytes.HasPrefix(raw, []byte{0xFE, 0xFF}):
		return binary.BigEndian
	case max(zeros[0], zeros[1]) <= len(raw)/8:
		return nil
	case zeros[1] > zeros[0]:
		return binary.LittleEndian
	default:
		return binary.BigEndian
	}
}

// fromUTF16 writes NUL in place of a broken character, so that Decode reports
// its line. The usual replacement character would hide the damage.
func fromUTF16(raw []byte, order binary.ByteOrder) []byte {
	text := make([]byte, 0, len(raw)/2)
	for len(raw) >= 2 {
		r := rune(order.Uint16(raw))
		raw = raw[2:]
		if utf16.IsSurrogate(r) {
			if len(raw) < 2 {
				return append(text, 0)
			}
			r = utf16.DecodeRune(r, rune(order.Uint16(raw)))
			if r == utf8.RuneError {
				return append(text, 0)
			}
			raw = raw[2:]
		}
		text = utf8.AppendRune(text, r)
	}
	if len(raw) > 0 {
		return append(text, 0)
	}
	return text
}
