package testserver

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// errNoAnswer says that a handler wrote its own answer, or wants none sent.
var errNoAnswer = errors.New("no answer to send")

// A request is a client's request, with what its era says about the client.
type request struct {
	*server
	jsonrpc.Message

	modern       bool
	clientInfo   rawjson.Value
	capabilities rawjson.Value
}

func (s *server) answer(ctx context.Context, m jsonrpc.Message) {
	r := &request{server: s, Message: m}
	floodStderr(s.opts.stderrFlood)
	result, err := r.dispatch(ctx)
	s.mu.Lock()
	delete(s.calls, string(m.ID)) // before the answer, after which the id is free
	s.mu.Unlock()

	cancelled := errors.Is(err, context.Canceled)
	switch {
	case cancelled && s.opts.answerCancelled:
		r.reply(textResult("answered after the cancellation"))
	case cancelled || errors.Is(err, errNoAnswer):
	case err != nil:
		s.send(jsonrpc.ErrorResponse(s.echoID(m.ID), err))
	default:
		r.reply(result)
	}
	if s.opts.lateProgress {
		r.progress(1 << 20)
	}
}

func (r *request) reply(result rawjson.Value) {
	if r.modern {
		result = r.modernResult(result)
	}
	r.send(jsonrpc.Response(r.echoID(r.ID), result))
}

func (r *request) dispatch(ctx context.Context) (rawjson.Value, error) {
	if r.Method == "initialize" {
		return r.handshake()
	}
	if err := r.admit(); err != nil {
		return nil, err
	}
	switch r.Method {
	case "tools/call":
		return r.callTool(ctx)
	case "tools/list":
		return r.page("tools", r.toolEntries())
	case "prompts/list":
		return r.page("prompts", r.promptEntries())
	case "resources/list":
		return r.page("resources", namedEntries("uri", r.opts.resources))
	case "resources/templates/list":
		return r.page("resourceTemplates", namedEntries("uriTemplate", r.opts.templates))
	case "prompts/get":
		return r.getPrompt()
	case "resources/read":
		return r.readResource()
	case "completion/complete":
		return r.complete(), nil
	}
	if r.modern {
		return r.dispatchModern()
	}
	return r.dispatchLegacy(ctx)
}

// admit decides the request's era, and checks what that era demands.
func (r *request) admit() error {
	if r.opts.era == "modern" || r.opts.era == "both" && r.meta(metaVersion).Exists() {
		return r.admitModern()
	}
	return r.admitLegacy()
}

func (r *request) meta(key string) rawjson.Value { return r.Params.Get("_meta", key) }

func (r *request) argument(name string) rawjson.Value { return r.Params.Get("arguments", name) }

// number returns an integer argument, or 0.
func (r *request) number(name string) int {
	n, _ := r.argument(name).Int()
	return int(n)
}

func (r *request) progress(step int64) {
	if token := r.meta("progressToken"); token.Exists() {
		params := rawjson.Object("progressToken", token).With("progress", rawjson.Int(step))
		r.send(jsonrpc.Notification("notifications/progress", params))
	}
}

func (r *request) methodNotFound() error {
	return jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "method not found: %s", r.Method)
}

func (s *server) identity() rawjson.Value {
	return rawjson.Object("name", rawjson.String(s.opts.name)).With("version", rawjson.String("1.0.0"))
}

// offer returns the capabilities that both eras share.
func (s *server) offer() rawjson.Value {
	offer := rawjson.Value(`{"tools":{"listChanged":true},"logging":{},"completions":{}}`)
	if len(s.opts.prompts) > 0 {
		offer = offer.With("prompts", rawjson.Value(`{"listChanged":true}`))
	}
	if len(slices.Concat(s.opts.resources, s.opts.templates)) > 0 {
		offer = offer.With("resources", rawjson.Value(`{"listChanged":true,"subscribe":true}`))
	}
	return offer
}

func (s *server) instructions() rawjson.Value {
	return rawjson.String("Instructions of " + s.opts.name + ".")
}

func orDefault(value rawjson.Value, fallback string) rawjson.Value {
	if value.Exists() {
		return value
	}
	return rawjson.Value(fallback)
}
