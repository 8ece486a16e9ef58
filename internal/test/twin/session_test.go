//go:build interop

package twin

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	clientInfo   = `{"name":"twin","version":"1.0.0"}`
	capabilities = `{"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}},` +
		`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]},"org.example/unheard-of":{"n":1}}}`
	roots = `{"roots":[{"uri":"file:///project","name":"project"}]}`

	endless = "endless"
)

// An entry is one thing that a client was sent.
type entry struct {
	// during is the request that it came with.
	during string
	// method is that of the message, or of the request that it answers.
	method string
	// kind is "result", "error" or "params".
	kind  string
	value rawjson.Value
}

// A session is a client that writes down all that it is sent. It hides only the
// ways in which the eras carry questions, log levels and subscriptions.
type session struct {
	*testkit.Client
	t      *testing.T
	modern bool
	// capabilities are those that it declares.
	capabilities rawjson.Value
	// anonymous says that mcpherd cannot tell its requests from another client's.
	anonymous bool
	// bridged is set for both twins if one of them crosses eras.
	bridged bool
	// prefix goes before the names of tools and prompts.
	prefix string
	// rest waits for the server's idle stop, if there will be one.
	rest func()

	sent       int
	level      string
	during     string
	transcript []entry
}

func (s *session) note(method, kind string, value rawjson.Value) {
	s.transcript = append(s.transcript, entry{s.during, method, kind, value})
}

func (s *session) hasRoots() bool { return s.capabilities.Get("roots").Exists() }

func (s *session) open() {
	s.Answer(mcp.ListRoots, roots)
	if s.modern {
		s.call(mcp.Discover, "{}")
		return
	}
	s.call(mcp.Initialize, fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":%s}`, mcp.LatestLegacy, s.capabilities, clientInfo))
	s.Notify(mcp.Initialized, "")
}

// begin sends a request. Its id is of each type in turn, and the same in both twins
// if it will show in the transcript.
func (s *session) begin(method string, params rawjson.Value) (id rawjson.Value) {
	s.sent++
	id = rawjson.Value(fmt.Sprintf([]string{`%d`, `"id-%d"`, `9007199254740%03d`}[s.sent%3], s.sent))
	if method == mcp.Listen {
		id = rawjson.String(fmt.Sprint("listen-", len(s.transcript)))
	}
	if s.modern {
		params = params.Set(rawjson.String(mcp.Modern), mcp.Meta, mcp.MetaRevision).
			Set(rawjson.Value(clientInfo), mcp.Meta, "io.modelcontextprotocol/clientInfo").
			Set(s.capabilities, mcp.Meta, "io.modelcontextprotocol/clientCapabilities")
		if s.level != "" {
			params = params.Set(rawjson.String(s.level), mcp.Meta, "io.modelcontextprotocol/logLevel")
		}
	}
	s.Send(string(jsonrpc.Request(id, method, s.prefixed(method, params)).Raw))
	return id
}

func (s *session) prefixed(method string, params rawjson.Value) rawjson.Value {
	path := map[string][]string{mcp.CallTool: {"name"}, "prompts/get": {"name"}, "completion/complete": {"ref", "name"}}[method]
	if name := params.Get(path...); s.prefix != "" && name.IsString() {
		return params.Set(rawjson.String(s.prefix+name.Text()), path...)
	}
	return params
}

// exchange makes a request, and notes and answers what comes before its answer. A
// call with the argument [endless] is cancelled at its first progress.
func (s *session) exchange(method string, params rawjson.Value) jsonrpc.Message {
	s.t.Helper()
	id := s.begin(method, params)
	for {
		msg := s.Await("the answer to "+s.during, func(m jsonrpc.Message) bool {
			return m.IsResponse() && string(m.ID) == string(id) || m.IsRequest() || m.Method == mcp.Progress || m.Method == "notifications/message"
		})
		if msg.IsResponse() {
			return msg
		}
		if reply := s.hear(msg.Method, msg.Params); msg.IsRequest() {
			s.Send(string(jsonrpc.Response(msg.ID, reply).Raw))
		} else if params.Get("arguments", endless).Exists() {
			s.Cancel(id)
			return jsonrpc.Message{}
		}
	}
}

// hear notes a message, and returns the answer to it if it is a question.
func (s *session) hear(method string, params rawjson.Value) rawjson.Value {
	if method == mcp.ListRoots {
		return rawjson.Value(roots) // When and how often these are asked for is mcpherd's affair.
	}
	s.note(method, "params", params)
	switch {
	case method == mcp.Sample:
		return rawjson.Value(`{"role":"assistant","model":"twin","content":{"type":"text","text":"s\u00e4mpled"},"unknown":1.0}`)
	case params.Get("mode").Is("url"):
		return rawjson.Value(`{"action":"accept"}`)
	}
	return rawjson.Value(`{"action":"accept","content":{"name":"twin","username":"twin","email":"twin@example.org","ok":true,"color":"red"}}`)
}

// call notes and returns a request's result, after any rounds of input.
func (s *session) call(method, text string) rawjson.Value {
	s.t.Helper()
	s.during = fmt.Sprintf("%s %.200s", method, text)
	params := rawjson.Value(text)
	answer := s.exchange(method, params)
	for round := 0; answer.Result.Get("resultType").Is(mcp.InputRequired) && round < 10; round++ {
		var responses rawjson.Value
		for key, question := range answer.Result.Get("inputRequests").Members() {
			responses = responses.With(key.Text(), s.hear(question.Get("method").Text(), question.Get("params")))
		}
		answer = s.exchange(method, params.With("inputResponses", responses).With("requestState", answer.Result.Get("requestState")))
	}
	if answer.Error != nil {
		s.note(method, "error", answer.Error)
	} else {
		s.note(method, "result", answer.Result)
	}
	return answer.Result
}

func toolParams(name, arguments string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s,"_meta":{"progressToken":"token"}}`, name, arguments)
}

func (s *session) tool(name, arguments string) rawjson.Value {
	s.t.Helper()
	return s.call(mcp.CallTool, toolParams(name, arguments))
}

func (s *session) read(uri string) { s.call(mcp.ReadResource, fmt.Sprintf(`{"uri":%q}`, uri)) }

// list notes a list as one page, and returns its items.
func (s *session) list(kind mcp.List) []rawjson.Value {
	s.t.Helper()
	s.during = kind.Method()
	first := s.exchange(kind.Method(), rawjson.Value("{}"))
	if first.Error != nil {
		s.note(kind.Method(), "error", first.Error)
		return nil
	}
	items := slices.Collect(first.Result.Get(string(kind)).Elements())
	for page := first.Result; page.Get("nextCursor").Exists(); {
		page = s.exchange(kind.Method(), rawjson.Object("cursor", page.Get("nextCursor"))).Result
		items = slices.AppendSeq(items, page.Get(string(kind)).Elements())
	}
	s.note(kind.Method(), "result", first.Result.Delete("nextCursor").Set(rawjson.Array(items...), string(kind)))
	return items
}

// unrecorded leaves out of the transcript what f adds to it.
func (s *session) unrecorded(f func()) {
	before := len(s.transcript)
	f()
	s.transcript = s.transcript[:before]
}

// expect waits for a notification.
func (s *session) expect(method string) {
	s.t.Helper()
	params := s.AwaitMethod(method).Params
	if s.bridged {
		params = sorted(params.Delete(mcp.Meta))
	}
	s.note(method, "params", params)
}

func (s *session) setLevel(level string) {
	if s.level = level; !s.modern {
		s.quietly(mcp.SetLevel, fmt.Sprintf(`{"level":%q}`, level))
	}
}

// watching hears of changes to the tools, and to a resource, while it calls f.
func (s *session) watching(uri string, f func()) {
	s.t.Helper()
	if !s.modern {
		s.quietly(mcp.Subscribe, fmt.Sprintf(`{"uri":%q}`, uri))
		f()
		s.quietly(mcp.Unsubscribe, fmt.Sprintf(`{"uri":%q}`, uri))
		return
	}
	s.during = mcp.Listen
	stream := s.begin(mcp.Listen, rawjson.Value(fmt.Sprintf(`{"notifications":{"toolsListChanged":true,"resourceSubscriptions":[%q]}}`, uri)))
	if s.bridged {
		s.AwaitMethod(mcp.Acknowledged)
	} else {
		s.expect(mcp.Acknowledged)
	}
	f()
	s.Cancel(stream)
}

// quietly makes a request that the other era lacks.
func (s *session) quietly(method, params string) {
	s.t.Helper()
	if s.bridged {
		s.unrecorded(func() { s.call(method, params) })
	} else {
		s.call(method, params)
	}
}

// close notes whatever else has come. Changes of lists are told only if they are real.
func (s *session) close() {
	s.during = "the end"
	for _, msg := range s.Unclaimed() {
		if !slices.ContainsFunc(mcp.Lists(), func(list mcp.List) bool { return list.Changed() == msg.Method }) {
			s.note(msg.Method, "params", msg.Params)
		}
	}
}
