package logs

import (
	"bytes"
	"io"
	"os"
	"slices"
)

// A Follower reads a [File]'s path through its rotations. A log that is missing
// reads as an empty one.
type Follower struct {
	path string
	file *os.File
}

// Follow returns all that is kept of a log, and a Follower for what comes after that.
func Follow(path string) ([]byte, *Follower) {
	older, _ := os.ReadFile(path + olderSuffix)
	f := &Follower{path: path}
	return slices.Concat(older, f.Next()), f
}

// Next returns what is new, without waiting for any.
func (f *Follower) Next() []byte {
	var text []byte
	if f.file != nil {
		current, currentErr := os.Stat(f.path)
		text, _ = io.ReadAll(f.file)
		if open, err := f.file.Stat(); err != nil || currentErr != nil || os.SameFile(open, current) {
			return text
		}
		f.Close()
	}
	if file, err := os.Open(f.path); err == nil {
		more, _ := io.ReadAll(file)
		f.file, text = file, append(text, more...)
	}
	return text
}

// Close lets go of the file.
func (f *Follower) Close() {
	if f.file != nil {
		_ = f.file.Close()
		f.file = nil
	}
}

// LastLines returns the end of a text; with 0, all of it.
func LastLines(text []byte, lines int) []byte {
	if lines == 0 {
		return text
	}
	at := len(bytes.TrimSuffix(text, []byte("\n")))
	for range lines {
		if at = bytes.LastIndexByte(text[:at], '\n'); at < 0 {
			return text
		}
	}
	return text[at+1:]
}
