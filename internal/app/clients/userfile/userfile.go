// Package userfile changes a part of somebody else's text file and keeps the
// rest as it was saved: encoding, byte order mark, line ends, mode and links.
package userfile

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

const byteOrderMark = "\uFEFF"

// A File is one version of a file's content. Its methods return new versions.
// With only a Path, it is an empty file that does not exist yet.
type File struct {
	Path string

	// onDisk is what was read; nil if nothing was.
	onDisk []byte
	// order is nil for UTF-8.
	order        binary.ByteOrder
	source, text string
}

// Read reads a regular file of at most limit bytes.
func Read(path string, limit int64) (File, error) {
	raw, err := textfile.ReadBytes(path, limit)
	if err != nil {
		return File{}, err
	}
	return Decode(path, raw)
}

// Decode is [Read] for bytes that are at hand.
func Decode(path string, raw []byte) (File, error) {
	text, err := textfile.Decode(raw)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	// The encoding is the one that leads to the same text.
	for _, order := range []binary.ByteOrder{nil, binary.LittleEndian, binary.BigEndian} {
		f := File{Path: path, onDisk: raw, order: order}.WithSource(decode(raw, order))
		if f.text == string(text) {
			return f, nil
		}
	}
	return File{}, fmt.Errorf("%s is %w", path, textfile.ErrEncoding)
}

func decode(raw []byte, order binary.ByteOrder) string {
	if order == nil {
		return string(raw)
	}
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	return string(utf16.Decode(units))
}

// Bytes returns the content as it would be saved.
func (f File) Bytes() []byte {
	if f.order == nil {
		return []byte(f.source)
	}
	units := utf16.Encode([]rune(f.source))
	raw := make([]byte, 2*len(units))
	for i, unit := range units {
		f.order.PutUint16(raw[2*i:], unit)
	}
	return raw
}

// Text returns the content as UTF-8, with LF and no byte order mark.
func (f File) Text() string { return f.text }

// Source returns the content as UTF-8, with its own line ends and mark.
func (f File) Source() string { return f.source }

// WithSource replaces what [File.Source] returns.
func (f File) WithSource(source string) File {
	f.source, f.text = source, strings.TrimLeft(source, byteOrderMark)
	for _, ending := range []string{"\r\r\n", "\r\n", "\r"} {
		f.text = strings.ReplaceAll(f.text, ending, "\n")
	}
	return f
}

// Splice replaces a range of [File.Text]. New lines end as the first one does.
func (f File) Splice(start, end int, text string) File {
	if i := strings.IndexAny(f.source, "\r\n"); i >= 0 {
		text = strings.ReplaceAll(text, "\n", lineEnd(f.source[i:]))
	}
	return f.WithSource(f.source[:f.SourceOffset(start)] + text + f.source[f.SourceOffset(end):])
}

// SourceOffset turns an offset in [File.Text] into one in [File.Source].
func (f File) SourceOffset(offset int) int {
	at := len(f.source) - len(strings.TrimLeft(f.source, byteOrderMark))
	for range offset {
		if f.source[at] == '\r' {
			at += len(lineEnd(f.source[at:]))
		} else {
			at++
		}
	}
	return at
}

// lineEnd returns the start of s that becomes one LF.
func lineEnd(s string) string {
	for _, ending := range []string{"\r\r\r\n", "\r\r\n", "\r\n"} {
		if strings.HasPrefix(s, ending) {
			return ending
		}
	}
	return s[:1]
}
