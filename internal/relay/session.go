package relay

import (
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/internal/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/mcp"
	"github.com/mcpherd/mcpherd/internal/rawjson"
)

// replayID is the id of every request that we repeat, whose answers are ours.
const replayID = `"mcpherd-replay"`

// A session is what must be known of a conversation to end it cleanly with one
// host and take it up with another. Its maps are keyed by the text of ids.
type session struct {
	// calls are the client's unanswered requests, with those that change the
	// session's state kept whole.
	calls map[string]jsonrpc.Message
	// asks are the host's unanswered requests.
	asks map[string]bool

	initialize, initialized, level rawjson.Value
	subscriptions                  map[string]rawjson.Value // by URI
	listens                        map[string]*listen
}

// A listen is a modern client's subscriptions/listen, which outlives any one host.
type listen struct {
	request      rawjson.Value
	acknowledged bool
}

func newSession() session {
	return session{
		calls: map[string]jsonrpc.Message{}, asks: map[string]bool{},
		subscriptions: map[string]rawjson.Value{}, listens: map[string]*listen{},
	}
}

// expect notes a line from the client.
func (s *session) expect(line []byte) {
	for data := range jsonrpc.Unbatch(line) {
		switch msg := jsonrpc.Split(data); {
		case msg.IsResponse():
			delete(s.asks, string(msg.ID))
		case msg.Method == mcp.Initialized:
			s.initialized = msg.Raw.Clone()
		case msg.Method == mcp.Cancelled:
			delete(s.calls, string(msg.Params.Get("requestId")))
			delete(s.listens, string(msg.Params.Get("requestId")))
		case !msg.IsRequest():
		case msg.Method == mcp.Listen:
			s.listens[string(msg.ID)] = &listen{request: msg.Raw.Clone()}
		case slices.Contains([]string{mcp.Initialize, mcp.SetLevel, mcp.Subscribe, mcp.Unsubscribe}, msg.Method):
			s.calls[string(msg.ID)] = msg.Clone()
		default:
			s.calls[string(msg.ID)] = jsonrpc.Message{}
		}
	}
}

// retract undoes expect for a line that was not sent, and reports whether it
// holds a call that is worth sending to the next host.
func (s *session) retract(line []byte) (resend bool) {
	for data := range jsonrpc.Unbatch(line) {
		if msg := jsonrpc.Split(data); msg.IsRequest() && msg.Method != mcp.Listen {
			delete(s.calls, string(msg.ID))
			resend = true
		}
	}
	return resend
}

// observe notes a line from the host, and reports whether it is for the client.
func (s *session) observe(line []byte) (wanted bool) {
	for data := range jsonrpc.Unbatch(line) {
		var msg jsonrpc.Message
		if len(data) >= jsonrpc.Large {
			msg = jsonrpc.Outline(data)
		}
		if msg.ID == nil {
			msg = jsonrpc.Split(data)
		}
		wanted = s.observeMessage(msg) || wanted
	}
	return wanted
}

func (s *session) observeMessage(msg jsonrpc.Message) (wanted bool) {
	switch {
	case msg.IsRequest():
		s.asks[string(msg.ID)] = true
	case msg.Method == mcp.Cancelled:
		delete(s.asks, string(msg.Params.Get("requestId")))
	case msg.Method == mcp.Acknowledged:
		if l := s.listens[string(msg.Params.Get(mcp.Meta, mcp.MetaSubscription))]; l != nil {
			wanted, l.acknowledged = !l.acknowledged, true
			return wanted
		}
	case !msg.IsResponse():
	case string(msg.ID) == replayID:
		return false
	case s.listens[string(msg.ID)] != nil:
		// A result only says that this host is going.
		if msg.Error == nil {
			return false
		}
		delete(s.listens, string(msg.ID))
	default:
		if msg.Error == nil {
			s.remember(s.calls[string(msg.ID)])
		}
		delete(s.calls, string(msg.ID))
	}
	return true
}

// remember keeps a request that has changed the session's state.
func (s *session) remember(request jsonrpc.Message) {
	switch request.Method {
	case mcp.Initialize:
		s.initialize = request.WithID(rawjson.Value(replayID))
	case mcp.SetLevel:
		s.level = request.WithID(rawjson.Value(replayID))
	case mcp.Subscribe:
		s.subscriptions[request.Params.Get("uri").Text()] = request.WithID(rawjson.Value(replayID))
	case mcp.Unsubscribe:
		delete(s.subscriptions, request.Params.Get("uri").Text())
	}
}

// abandon returns what the client must be told now that the host is gone.
func (s *session) abandon(cause error) []jsonrpc.Message {
	var messages []jsonrpc.Message
	for text := range s.calls {
		// What is not JSON was refused by the host, without its id.
		if id, err := rawjson.Validate([]byte(text)); err == nil {
			messages = append(messages, jsonrpc.ErrorResponse(id, cause))
		}
	}
	for id := range s.asks {
		messages = append(messages, jsonrpc.Notification(mcp.Cancelled, rawjson.Object("requestId", rawjson.Value(id))))
	}
	clear(s.calls)
	clear(s.asks)
	return messages
}

// replay returns what brings a new host up to date.
func (s *session) replay() []rawjson.Value {
	messages := slices.AppendSeq([]rawjson.Value{s.initialize, s.initialized, s.level}, maps.Values(s.subscriptions))
	for _, l := range s.listens {
		messages = append(messages, l.request)
	}
	return slices.DeleteFunc(messages, func(msg rawjson.Value) bool { return msg == nil })
}
