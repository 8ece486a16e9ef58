// Package record keeps what servers did and what they cost, in the state folder:
// each call, and over time their memory and their stops. All hosts write to the one
// record, without locks, and it is read with none running.
//
// It has two journals, so that a flood of calls cannot push the memory's history
// out. A journal is a folder of numbered segments, each with a line of JSON for an entry.
package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

const (
	// version is in each line. Lines of another are passed over.
	version = 1
	// segments is how many a journal keeps.
	segments = 8
	suffix   = ".jsonl"
)

type journal struct {
	dir         string
	segmentSize int64
}

func callJournal(stateDir string) journal {
	return journal{dir: filepath.Join(stateDir, "record", "calls"), segmentSize: 8 << 20}
}

func memoryJournal(stateDir string) journal {
	return journal{dir: filepath.Join(stateDir, "record", "memory"), segmentSize: 2 << 20}
}

func (j journal) path(number int) string {
	return filepath.Join(j.dir, fmt.Sprintf("%08d%s", number, suffix))
}

// numbers lists the segments, oldest first.
func (j journal) numbers() (numbers []int, err error) {
	entries, err := os.ReadDir(j.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if n, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), suffix)); err == nil && entry.Name() == filepath.Base(j.path(n)) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// append adds whole lines in one write, which keeps them apart from other hosts'.
// They begin with a newline, which ends any line that a crash or a full disk has torn.
// Hosts that find a segment full at the same time agree on the next.
func (j journal) append(lines []byte) error {
	numbers, err := j.numbers()
	if len(numbers) == 0 {
		numbers, err = []int{1}, errors.Join(err, state.MakeDir(j.dir))
	}
	if err != nil {
		return err
	}
	last := numbers[len(numbers)-1]
	if info, err := os.Stat(j.path(last)); err == nil && info.Size()+int64(len(lines)) > j.segmentSize {
		last++
	}
	for _, n := range numbers {
		if n <= last-segments {
			_ = os.Remove(j.path(n)) // Another host has, or the next write will.
		}
	}
	f, err := os.OpenFile(j.path(last), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(lines)
	return errors.Join(err, f.Close())
}
