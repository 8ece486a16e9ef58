// Package textfile reads text as editors and shells really save it, and writes
// it back in the same form.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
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
	f, err := Load(path, limit)
	if err != nil {
		return nil, err
	}
	return []byte(f.text), nil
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
	f, err := decode(raw)
	if err != nil {
		return nil, err
	}
	return []byte(f.text), nil
}

func decode(raw []byte) (File, error) {
	f := File{onDisk: raw, utf16: detectUTF16(raw)}
	source := raw
	if f.utf16 != nil {
		source, _ = f.utf16.NewDecoder().Bytes(raw) // It replaces a broken character, and never fails.
	}
	f = f.WithSource(string(source))
	damaged := f.utf16 != nil && !bytes.Equal(f.Bytes(), raw)

	number := 0
	for line := range strings.Lines(f.text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) || damaged && strings.ContainsRune(line, utf8.RuneError) {
			return File{}, fmt.Errorf("line %d is %w; save the file as UTF-8", number, ErrEncoding)
		}
	}
	return f, nil
}

// detectUTF16 returns nil unless raw is UTF-16. Without a mark, it goes by the
// zero halves of ASCII characters, which must be a quarter of the text.
func detectUTF16(raw []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range raw {
		if b == 0 {
			zeros[i%2]++
		}
	}
	order := unicode.BigEndian
	switch {
	case bytes.HasPrefix(raw, []byte{0xFE, 0xFF}):
	case bytes.HasPrefix(raw, []byte{0xFF, 0xFE}):
		order = unicode.LittleEndian
	case max(zeros[0], zeros[1]) <= len(raw)/8:
		return nil
	case zeros[1] > zeros[0]:
		order = unicode.LittleEndian
	}
	return unicode.UTF16(order, unicode.IgnoreBOM) // The mark then stays, as a character.
}
