package relay

import (
	"crypto/sha256"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A listing is a list as the client last had it. A new host may have read another
// configuration, and cannot know that its lists are news, so we ask and compare.
type listing struct {
	request rawjson.Value
	digest  [sha256.Size]byte
}

func asksForList(request jsonrpc.Message) bool {
	_, ok := mcp.ListFor(request.Method)
	return ok && request.Params.Get("cursor") == nil
}

func digestOf(list mcp.List, answer jsonrpc.Message) [sha256.Size]byte {
	return sha256.Sum256(answer.Result.Get(string(list)))
}

// compareList tells the client if a new host's list is not the one that it has.
func (s *session) compareList(list mcp.List, answer jsonrpc.Message) {
	known := s.lists[list]
	if known == nil || answer.Error != nil || known.digest == digestOf(list, answer) {
		return
	}
	delete(s.lists, list)
	change := jsonrpc.Notification(list.Changed(), nil).Raw
	if s.initialize != nil {
		s.toClient(change)
	}
	for _, l := range s.listens {
		if l.acknowledged && l.request.Get("params", "notifications", list.Filter()).IsTrue() {
			s.toClient(change.Set(l.request.Get("id"), "params", mcp.Meta, mcp.MetaSubscription))
		}
	}
}
