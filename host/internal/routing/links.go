package routing

import (
	"bytes"
	"sync"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxLinks is how many of the latest links are remembered at the least.
const maxLinks = 5000

// Links remembers which server gave a client which resource. Tools link to
// resources that no list has, and that another server's list may seem to cover.
type Links struct {
	mu sync.Mutex
	// recent and older hold servers' labels by the hash of a URI.
	recent, older map[string]string
}

// Note takes the links in the result of a tool or a prompt.
func (l *Links) Note(result rawjson.Value, label string) {
	if !bytes.Contains(result, []byte(`"uri"`)) {
		return
	}
	if ofTask := result.Get("result"); ofTask.IsObject() {
		result = ofTask
	}
	for block := range result.Get("content").Elements() {
		l.noteBlock(block, label)
	}
	for message := range result.Get("messages").Elements() {
		l.noteBlock(message.Get("content"), label)
	}
}

func (l *Links) noteBlock(block rawjson.Value, label string) {
	uri := block.Get("uri")
	if block.Get("type").Is("resource") {
		uri = block.Get("resource", "uri")
	}
	if !uri.IsString() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent == nil || len(l.recent) >= maxLinks {
		l.older, l.recent = l.recent, map[string]string{}
	}
	l.recent[state.Hash(uri.Text())] = label
}

// Source returns the label of the server that last linked to a resource, or "".
func (l *Links) Source(uri string) string {
	key := state.Hash(uri)
	l.mu.Lock()
	defer l.mu.Unlock()
	if label, ok := l.recent[key]; ok {
		return label
	}
	return l.older[key]
}
