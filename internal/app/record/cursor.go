package record

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// maxLine is well above any entry, and bounds what a damaged file costs.
const maxLine = 256 << 10

// An Entry is what a journal holds.
type Entry interface {
	Call | Reading
	stamp() (version int, at time.Time)
}

// A Cursor reads a journal in the order of writing, in constant memory.
type Cursor[E Entry] struct {
	journal journal
	since   time.Time
	read    map[int]progress
}

// progress is how far a segment has been read.
type progress struct {
	file   fs.FileInfo
	offset int64
}

// Calls returns a cursor for the calls that ended at or after since.
func Calls(stateDir string, since time.Time) *Cursor[Call] {
	return &Cursor[Call]{journal: callJournal(stateDir), since: since}
}

// Readings is [Calls] for the history of memory.
func Readings(stateDir string, since time.Time) *Cursor[Reading] {
	return &Cursor[Reading]{journal: memoryJournal(stateDir), since: since}
}

// Next visits the entries that it has not visited before, without waiting for any.
// It passes over damaged lines, and stops at visit's first error.
func (c *Cursor[E]) Next(ctx context.Context, visit func(E) error) error {
	numbers, err := c.journal.numbers()
	if err != nil {
		return err
	}
	// A host that was slow may still add to an older segment, so all are looked at.
	read := map[int]progress{}
	for _, n := range numbers {
		read[n] = c.read[n]
	}
	c.read = read
	for _, n := range numbers {
		if read[n], err = c.segment(ctx, n, visit); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (c *Cursor[E]) segment(ctx context.Context, number int, visit func(E) error) (progress, error) {
	p := c.read[number]
	f, err := os.Open(c.journal.path(number))
	if err != nil {
		return p, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return p, err
	}
	if !os.SameFile(info, p.file) || info.Size() < p.offset {
		p = progress{file: info}
	}
	// A file's time is coarser than an entry's.
	if info.Size() == p.offset || info.ModTime().Add(2*time.Second).Before(c.since) {
		return p, nil
	}

	lines := bufio.NewReaderSize(io.NewSectionReader(f, p.offset, info.Size()-p.offset), maxLine)
	for ctx.Err() == nil {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return p, nil // A line without its end is still being written, or is torn.
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return p, err
		}
		p.offset += int64(len(line))
		var entry E
		if !bytes.HasPrefix(line, []byte("{")) || json.Unmarshal(line, &entry) != nil {
			continue
		}
		if v, at := entry.stamp(); v == version && !at.Before(c.since) {
			if err := visit(entry); err != nil {
				return p, err
			}
		}
	}
	return p, ctx.Err()
}
