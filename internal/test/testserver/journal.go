package testserver

import (
	"encoding/json"
	"os"
)

// A Kind says what an [Event] is about.
type Kind string

// The kinds of event.
const (
	Started   Kind = "start"     // before anything else happens
	Helper    Kind = "helper"    // a helper is set up; the PID is the helper's
	Ready     Kind = "ready"     // the server begins to read
	Received  Kind = "received"  // a message was read, and is not yet handled
	Cancelled Kind = "cancelled" // a cancellation matched a call in flight
	Roots     Kind = "roots"     // the client's roots were applied
	EOF       Kind = "eof"       // stdin was closed
	Term      Kind = "term"      // a server or helper got TERM, INT or HUP
	Exited    Kind = "exit"      // the server is about to exit of its own accord
)

// An Event is one line of the journal.
type Event struct {
	Kind Kind `json:"event"`
	PID  int  `json:"pid"`
	// Name is that of the server or helper.
	Name string `json:"name,omitempty"`
	// Method and Raw describe a message that was received. Raw is verbatim.
	Method string `json:"method,omitempty"`
	Raw    string `json:"raw,omitempty"`
}

// A journal without a file records nothing.
type journal struct {
	file *os.File
	name string
}

func openJournal(path, name string) (journal, error) {
	if path == "" {
		return journal{}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return journal{file, name}, err
}

func (j journal) note(kind Kind) { j.record(kind, "", nil) }

// record appends with one write, so that processes can share the file.
func (j journal) record(kind Kind, method string, raw []byte) {
	if j.file == nil {
		return
	}
	event := Event{Kind: kind, PID: os.Getpid(), Name: j.name, Method: method, Raw: string(raw)}
	if err := json.NewEncoder(j.file).Encode(event); err != nil {
		complain(err)
	}
}
