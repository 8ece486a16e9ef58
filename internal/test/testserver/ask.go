package testserver

import (
	"context"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func (r *request) sample(ctx context.Context) (rawjson.Value, error) {
	return r.ask(ctx, "sampling", "sampling/createMessage",
		`{"messages":[{"role":"user","content":{"type":"text","text":"Say something."}}],"maxTokens":16}`)
}

func (r *request) elicit(ctx context.Context) (rawjson.Value, error) {
	return r.ask(ctx, "elicitation", "elicitation/create",
		`{"message":"Your name?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}`)
}

func (r *request) listRoots(ctx context.Context) (rawjson.Value, error) {
	return r.ask(ctx, "roots", "roots/list", `{}`)
}

// ask puts a question to the client, and returns the answer as a tool's result.
func (r *request) ask(ctx context.Context, capability, method, defaultParams string) (rawjson.Value, error) {
	if !r.capabilities.Get(capability).Exists() {
		err := jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "the client lacks the %s capability", capability)
		if r.modern {
			err.Code = codeMissingCapability
			err.Data = rawjson.Object("requiredCapabilities", rawjson.Object(capability, rawjson.Value("{}")))
		}
		return nil, err
	}
	params := orDefault(r.argument("params"), defaultParams)
	if r.modern {
		return r.askByResult(method, params)
	}
	answer, err := r.askByRequest(ctx, method, params)
	return objectResult(answer), err
}

func (r *request) askByResult(method string, params rawjson.Value) (rawjson.Value, error) {
	const key = "question"
	state := "asked " + method
	answer := r.Params.Get("inputResponses", key)
	if !answer.Exists() {
		question := rawjson.Object("method", rawjson.String(method)).With("params", params)
		return rawjson.Object("resultType", rawjson.String("input_required")).
			With("inputRequests", rawjson.Object(key, question)).
			With("requestState", rawjson.String(state)), nil
	}
	if !r.Params.Get("requestState").Is(state) {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "requestState was not echoed")
	}
	return objectResult(answer), nil
}

func (s *server) askByRequest(ctx context.Context, method string, params rawjson.Value) (rawjson.Value, error) {
	answers := make(chan jsonrpc.Message, 1)
	s.mu.Lock()
	id := rawjson.Int(s.lastQuestion) // from 0, to clash with the client's ids
	s.lastQuestion++
	s.questions[string(id)] = answers
	s.mu.Unlock()

	s.send(jsonrpc.Request(id, method, params))
	select {
	case answer := <-answers:
		return answer.Result, answer.Err()
	case <-ctx.Done():
		s.send(jsonrpc.Notification("notifications/cancelled", rawjson.Object("requestId", id)))
		return nil, ctx.Err()
	}
}

func (s *server) deliverAnswer(m jsonrpc.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answers, ok := s.questions[string(m.ID)]; ok {
		delete(s.questions, string(m.ID))
		answers <- m
	}
}

// refreshRoots works in the background, so calls can overtake it.
func (s *server) refreshRoots() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.opts.roots || !s.initialize.Get("capabilities", "roots").Exists() {
		return
	}
	go func() {
		answer, err := s.askByRequest(context.Background(), "roots/list", nil)
		if err != nil {
			complain(err)
			return
		}
		time.Sleep(s.opts.rootsDelay)
		s.mu.Lock()
		s.roots = answer.Get("roots")
		s.mu.Unlock()
		s.journal.record(Roots, "", answer)
	}()
}
