package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A journal follows what one round's servers, helpers and decoys record.
type journal struct {
	file   *os.File
	unread []byte

	// ranBy holds the server that each call reached, by the call's number.
	ranBy map[int]int
	// These are sets of pids.
	ready, greeted, termed map[int]bool
	// failure is the first thing that was found wrong.
	failure error
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	return &journal{file: file, ranBy: map[int]int{}, ready: map[int]bool{}, greeted: map[int]bool{}, termed: map[int]bool{}}, err
}

// catchUp reads what is new, and returns j.
func (j *journal) catchUp() *journal {
	more, err := io.ReadAll(j.file)
	j.unread = append(j.unread, more...)
	for {
		line, rest, whole := bytes.Cut(j.unread, []byte("\n"))
		if !whole {
			break
		}
		j.unread, err = rest, errors.Join(err, j.note(line))
	}
	if j.failure == nil {
		j.failure = err
	}
	return j
}

func (j *journal) note(line []byte) error {
	// KILL can cut a write short, and then the next event is on the same line.
	line = line[max(0, bytes.LastIndex(line, []byte(`{"event":`))):]
	var e testserver.Event
	if err := json.Unmarshal(line, &e); err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	switch {
	case e.Kind == testserver.Ready:
		j.ready[e.PID] = true
	case e.Kind == testserver.Term:
		j.termed[e.PID] = true
	case e.Kind != testserver.Received:
	case e.Method == "initialize" || e.Method == "server/discover":
		j.greeted[e.PID] = true
	case e.Method == "tools/call":
		n, _ := rawjson.Value(e.Raw).Get("params", "arguments", "n").Int()
		if first, twice := j.ranBy[int(n)]; twice {
			return runTwice.brokenf("call %d reached pid %d, and then pid %d", n, first, e.PID)
		}
		j.ranBy[int(n)] = e.PID
	}
	return nil
}
