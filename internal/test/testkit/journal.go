package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Journal reads what test servers record when started with "-journal", Path.
type Journal struct {
	Path string

	t testing.TB
}

// Journal returns the journal of that name. The processes in it are e's.
func (e *Env) Journal(name string) *Journal {
	j := &Journal{Path: e.Path(name + ".journal"), t: e.t}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.journals = append(e.journals, j)
	return j
}

// Events returns the events so far: those of the given kinds, or else all.
func (j *Journal) Events(kinds ...testserver.Kind) (events []testserver.Event) {
	j.t.Helper()
	data, err := os.ReadFile(j.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		j.t.Error(err)
	}
	complete := data[:bytes.LastIndexByte(data, '\n')+1]
	for line := range bytes.Lines(complete) {
		var event testserver.Event
		if err := json.Unmarshal(line, &event); err != nil {
			j.t.Errorf("%s: %v", j.Path, err)
		} else if len(kinds) == 0 || slices.Contains(kinds, event.Kind) {
			events = append(events, event)
		}
	}
	return events
}

// Count returns how many events of the kind there are so far.
func (j *Journal) Count(kind testserver.Kind) int { return len(j.Events(kind)) }

// Await waits for the nth event of the kind, counting from 1.
func (j *Journal) Await(kind testserver.Kind, n int) testserver.Event {
	j.t.Helper()
	Eventually(j.t, fmt.Sprintf("%q event %d in %s", kind, n, j.Path), func() bool { return j.Count(kind) >= n })
	return j.Events(kind)[n-1]
}

// Received returns the messages with that method that servers have read so
// far. The method of an answer is "".
func (j *Journal) Received(method string) (messages []jsonrpc.Message) {
	for _, event := range j.Events(testserver.Received) {
		if event.Method == method {
			messages = append(messages, jsonrpc.Split(rawjson.Value(event.Raw)))
		}
	}
	return messages
}

// AwaitReceived waits for the nth message with that method, counting from 1.
func (j *Journal) AwaitReceived(method string, n int) jsonrpc.Message {
	j.t.Helper()
	Eventually(j.t, fmt.Sprintf("%q message %d in %s", method, n, j.Path), func() bool { return len(j.Received(method)) >= n })
	return j.Received(method)[n-1]
}
