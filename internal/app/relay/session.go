package relay

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// replayPrefix begins the id of every request that we repeat, whose answers are ours.
const replayPrefix = "mcpherd-replay:"

// forReplay returns a request as it is to be repeated. subject tells it from the others.
func forReplay(request jsonrpc.Message, subject string) rawjson.Value {
	return request.WithID(rawjson.String(replayPrefix + subject))
}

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
	lists                          map[mcp.List]*listing
}

// A listen is a modern client's subscriptions/listen, which outlives any one host.
type listen struct {
	request      rawjson.Value
	acknowledged bool
}

func newSession() session {
	return session{
		calls: map[string]jsonrpc.Message{}, asks: map[string]bool{},
		subscriptions: map[string]rawjson.Value{}, listens: map[string]*listen{}, lists: map[mcp.List]*listing{},
	}
}

func hasRequest(line []byte) bool {
	for data := range jsonrpc.Unbatch(line) {
		if jsonrpc.Split(data).IsRequest() {
			return true
		}
	}
	return false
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
		case slices.Contains([]string{mcp.Initialize, mcp.SetLevel, mcp.Subscribe, mcp.Unsubscribe}, msg.Method), asksForList(msg):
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

// fail answers a call whose own answer could not be read.
func (s *session) fail(id rawjson.Value, cause error, toClient func([]byte)) {
	if _, open := s.calls[string(id)]; open && id != nil {
		delete(s.calls, string(id))
		toClient(jsonrpc.ErrorResponse(id, cause).Raw)
	}
}

// observe notes a line from the host, and passes on what is for the client.
func (s *session) observe(line []byte, toClient func([]byte)) {
	wanted := false
	for data := range jsonrpc.Unbatch(line) {
		var msg jsonrpc.Message
		if len(data) >= jsonrpc.Large {
			msg = jsonrpc.Outline(data)
		}
		if msg.ID == nil {
			msg = jsonrpc.Split(data)
		}
		if subject, ours := strings.CutPrefix(msg.ID.Text(), replayPrefix); ours && msg.IsResponse() {
			s.compareList(mcp.List(subject), jsonrpc.Split(data), toClient)
		} else {
			wanted = s.observeMessage(msg, data) || wanted
		}
	}
	if wanted {
		toClient(line)
	}
}

// observeMessage takes a message that may be only the outline of data.
func (s *session) observeMessage(msg jsonrpc.Message, data []byte) (wanted bool) {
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
	case s.listens[string(msg.ID)] != nil:
		// A result only says that this host is going.
		if msg.Error == nil {
			return false
		}
		delete(s.listens, string(msg.ID))
	default:
		if msg.Error == nil {
			s.remember(s.calls[string(msg.ID)], data)
		}
		delete(s.calls, string(msg.ID))
	}
	return true
}

// remember keeps a request that has changed the session's state.
func (s *session) remember(request jsonrpc.Message, answer []byte) {
	switch request.Method {
	case mcp.Initialize:
		s.initialize = forReplay(request, request.Method)
	case mcp.SetLevel:
		s.level = forReplay(request, request.Method)
	case mcp.Subscribe:
		uri := request.Params.Get("uri").Text()
		s.subscriptions[uri] = forReplay(request, "uri "+uri)
	case mcp.Unsubscribe:
		delete(s.subscriptions, request.Params.Get("uri").Text())
	default:
		if list, ok := mcp.ListFor(request.Method); ok {
			s.lists[list] = &listing{request: forReplay(request, string(list)), digest: digestOf(list, jsonrpc.Split(answer))}
		}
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
	for _, l := range s.lists {
		messages = append(messages, l.request)
	}
	return slices.DeleteFunc(messages, func(msg rawjson.Value) bool { return msg == nil })
}
