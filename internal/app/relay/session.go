package relay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/lines/backlog"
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
// host and take it up with another.
type session struct {
	toClient func([]byte)
	calls    calls
	// asks are the host's unanswered requests, by the text of their ids.
	asks map[string]bool

	initialize, initialized, level rawjson.Value
	subscriptions                  map[string]rawjson.Value // by URI
	listens                        map[string]*listen       // by [jsonrpc.Key]
	lists                          map[mcp.List]*listing
}

// A listen is a modern client's subscriptions/listen, which outlives any one host.
type listen struct {
	request      rawjson.Value
	acknowledged bool
}

func newSession(waiting *backlog.Account, toClient func([]byte)) *session {
	return &session{
		toClient: toClient, calls: calls{toClient: toClient, waiting: waiting, byID: map[string]*call{}}, asks: map[string]bool{},
		subscriptions: map[string]rawjson.Value{}, listens: map[string]*listen{}, lists: map[mcp.List]*listing{},
	}
}

// expect notes a line from the client, and returns the calls that it begins.
func (s *session) expect(line jsonrpc.Message, hasHost bool) (begun []*call) {
	if !line.IsBatch() {
		return s.expectMessage(nil, line, nil, hasHost)
	}
	b := &batch{}
	for element := range line.Raw.Elements() {
		if msg, err := jsonrpc.ParseStrict(element); err == nil {
			begun = s.expectMessage(begun, msg, b, hasHost)
		} else if !hasHost {
			b.answers = append(b.answers, jsonrpc.ErrorResponse(msg.ID, err).Raw)
		}
	}
	s.calls.gather(b, nil)
	return begun
}

func (s *session) expectMessage(begun []*call, msg jsonrpc.Message, b *batch, hasHost bool) []*call {
	switch {
	case msg.IsResponse():
		delete(s.asks, string(msg.ID))
	case msg.Method == mcp.Initialized:
		s.initialized = msg.Raw.Clone()
	case msg.Method == mcp.Cancelled:
		s.calls.cancel(msg.Params.Get("requestId"))
		delete(s.listens, jsonrpc.Key(msg.Params.Get("requestId")))
	case !msg.IsRequest():
	case msg.Method == mcp.Listen && b == nil:
		s.listens[jsonrpc.Key(msg.ID)] = &listen{request: msg.Raw.Clone()}
	default:
		if c := s.calls.add(msg, b, hasHost); c != nil {
			return append(begun, c)
		} else if !hasHost {
			s.toClient(jsonrpc.ErrorResponse(msg.ID, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "the request was not sent: its id is in use")).Raw)
		}
	}
	return begun
}

// observe notes a line from the host, and passes on what is for the client. An older
// host's refusals may be a server's words, and are not to be trusted.
func (s *session) observe(line []byte, trustRefusals bool) {
	var b *batch
	var wanted []rawjson.Value
	for data := range jsonrpc.Unbatch(line) {
		var msg jsonrpc.Message
		if len(data) >= jsonrpc.Large {
			msg = jsonrpc.Outline(data)
		}
		if msg.ID == nil {
			msg = jsonrpc.Split(data)
		}
		if c := s.calls.find(msg.ID); c != nil && msg.IsResponse() {
			b = cmp.Or(b, c.batch)
		}
		switch subject, ours := strings.CutPrefix(msg.ID.Text(), replayPrefix); {
		case ours && msg.IsResponse():
			s.compareList(mcp.List(subject), jsonrpc.Split(data))
		case trustRefusals && mcp.NotRun(msg) && s.carry(msg.ID):
		case s.observeMessage(msg, data):
			wanted = append(wanted, data)
		}
	}
	if b != nil && b.carried {
		s.calls.gather(b, wanted)
	} else if len(wanted) > 0 {
		s.toClient(line)
	}
}

// carry keeps a request that was refused for the next host, and reports whether it can.
func (s *session) carry(id rawjson.Value) bool {
	c := s.calls.find(id)
	return s.listens[jsonrpc.Key(id)] != nil || c != nil && s.calls.carry(c)
}

// observeMessage takes a message that may be only the outline of data.
func (s *session) observeMessage(msg jsonrpc.Message, data []byte) (wanted bool) {
	switch {
	case msg.IsRequest():
		s.asks[string(msg.ID)] = true
	case msg.Method == mcp.Cancelled:
		delete(s.asks, string(msg.Params.Get("requestId")))
	case msg.Method == mcp.Acknowledged:
		if l := s.listens[jsonrpc.Key(msg.Params.Get(mcp.Meta, mcp.MetaSubscription))]; l != nil {
			wanted, l.acknowledged = !l.acknowledged, true
			return wanted
		}
	case !msg.IsResponse():
	case s.listens[jsonrpc.Key(msg.ID)] != nil:
		// A result only says that this host is going.
		if msg.Error == nil {
			return false
		}
		delete(s.listens, jsonrpc.Key(msg.ID))
	case s.calls.find(msg.ID) != nil:
		c := s.calls.find(msg.ID)
		if msg.Error == nil && isHousekeeping(c.request) {
			s.remember(c.request, data)
		}
		s.calls.remove(c)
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

// abandon settles all that was with a host that is gone, having read no more than
// so many bytes of the session.
func (s *session) abandon(read int64, cause error) {
	for _, c := range s.calls.inOrder() {
		switch {
		case c.waiting:
		case c.whole <= read && !isHousekeeping(c.request):
			s.calls.fail(c, fmt.Errorf("the outcome of the call is unknown: %w", cause))
		case !s.calls.carry(c):
			s.calls.fail(c, notSent(fmt.Errorf("%w; see `mcpherd logs`", cause)))
		}
	}
	for id := range s.asks {
		s.toClient(jsonrpc.Notification(mcp.Cancelled, rawjson.Object("requestId", rawjson.Value(id))).Raw)
	}
	clear(s.asks)
}

func notSent(cause error) error { return fmt.Errorf("the request was not sent: %w", cause) }

// needsHost reports whether a request is waiting, while there is no host.
func (s *session) needsHost() bool {
	for _, l := range s.listens {
		if !l.acknowledged {
			return true
		}
	}
	return len(s.calls.byID) > 0
}

// turnAway fails the requests, up to a turn, for which no host could be reached.
func (s *session) turnAway(turn int, cause error) {
	for _, c := range s.calls.inOrder() {
		if c.turn <= turn {
			s.calls.fail(c, notSent(cause))
		}
	}
	for key, l := range s.listens {
		if !l.acknowledged {
			delete(s.listens, key)
			s.toClient(jsonrpc.ErrorResponse(l.request.Get("id"), notSent(cause)).Raw)
		}
	}
}

// resume brings a new host up to date, and gives it the calls that wait. send
// returns the position at which a message is whole.
func (s *session) resume(send func([]byte) int64) {
	replay := []rawjson.Value{s.initialize}
	if s.initialize != nil {
		replay = append(replay, s.initialized)
	}
	replay = slices.AppendSeq(append(replay, s.level), maps.Values(s.subscriptions))
	for _, l := range s.listens {
		replay = append(replay, l.request)
	}
	for _, l := range s.lists {
		replay = append(replay, l.request)
	}
	for _, msg := range replay {
		if msg != nil {
			send(msg)
		}
	}
	for _, c := range s.calls.inOrder() {
		s.calls.sent(c, send(c.request.Raw))
		// A client need not have waited for the answer before it said so.
		if c.request.Method == mcp.Initialize && s.initialized != nil {
			send(s.initialized)
		}
	}
}
