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

// Follow returns the last lines of a log, or with 0 all that is kept, and a
// Follower for what comes after them.
func Follow(path string, lines int) ([]byte, *Follower) {
	older, _ := os.ReadFile(path + olderSuffix)
	f := &Follower{path: path}
	text := slices.Concat(older, f.Next())
	if all := slices.Collect(bytes.Lines(text)); lines > 0 && len(all) > lines {
		text = bytes.Join(all[len(all)-lines:], nil)
	}
	return text, f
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
