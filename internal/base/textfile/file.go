package textfile

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
)

// A File is one version of somebody else's text file, of which a part can be
// changed while the rest stays as it was saved: encoding, byte order mark, line
// ends, mode and links. Its methods return new versions. With only a Path, it is
// an empty file that does not exist yet.
type File struct {
	Path string

	// onDisk is what was read; nil if nothing was.
	onDisk []byte
	// utf16 is nil for UTF-8.
	utf16        encoding.Encoding
	source, text string
}

// Load reads a regular file of at most limit bytes. Its errors name the file.
func Load(path string, limit int64) (File, error) {
	raw, err := ReadBytes(path, limit)
	if err != nil {
		return File{}, err
	}
	return FromBytes(path, raw)
}

// FromBytes is [Load] for bytes that are at hand.
func FromBytes(path string, raw []byte) (File, error) {
	f, err := decode(raw)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	f.Path = path
	return f, nil
}

// Bytes returns the content as it would be saved.
func (f File) Bytes() []byte {
	if f.utf16 == nil {
		return []byte(f.source)
	}
	raw, _ := f.utf16.NewEncoder().Bytes([]byte(f.source)) // UTF-16 has every character.
	return raw
}

// Text returns the content as UTF-8, with LF and no byte order mark.
func (f File) Text() string { return f.text }

// Source returns the content as UTF-8, with its own line ends and mark.
func (f File) Source() string { return f.source }

// WithSource replaces what [File.Source] returns.
func (f File) WithSource(source string) File {
	f.source, f.text = source, strings.TrimLeft(source, byteOrderMark)
	// Python on Windows, writing CRLF in text mode, doubles the CR.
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
	for {
		plain := strings.IndexByte(f.source[at:at+offset], '\r')
		if plain < 0 {
			return at + offset
		}
		at += plain + len(lineEnd(f.source[at+plain:]))
		offset -= plain + 1
	}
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
