package testserver

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

type server struct {
	opts    *options
	journal journal
	out     *output
	running sync.WaitGroup // concurrent calls

	mu            sync.Mutex // guards the rest
	initialize    rawjson.Value
	revision      string // as negotiated by initialize
	roots         rawjson.Value
	logLevel      string
	tools         []string
	calls         map[string]context.CancelFunc   // by id
	questions     map[string]chan jsonrpc.Message // our own requests, by id
	lastQuestion  int64
	subscriptions map[string]bool          // legacy, by URI
	listeners     map[string]rawjson.Value // modern: filters by id
	tasks         []*task
}

func newServer(opts *options, j journal) *server {
	return &server{
		opts:          opts,
		journal:       j,
		out:           newOutput(opts),
		logLevel:      "debug",
		tools:         initialTools(opts),
		calls:         map[string]context.CancelFunc{},
		questions:     map[string]chan jsonrpc.Message{},
		subscriptions: map[string]bool{},
		listeners:     map[string]rawjson.Value{},
	}
}

// serve returns at the end of the input.
func (s *server) serve(in io.Reader) {
	handle := s.handle
	if s.opts.serial {
		// Reading goes on beside the queue, or a call that asks the client
		// something would never see the answer.
		queue := make(chan jsonrpc.Message, 1024)
		var worker sync.WaitGroup
		defer worker.Wait()
		defer close(queue)
		worker.Go(func() {
			for m := range queue {
				s.handle(m)
			}
		})
		handle = func(m jsonrpc.Message) { queue <- m }
	}
	for frame := range frames(in) {
		raw, err := rawjson.Validate(frame)
		m := jsonrpc.Split(raw)
		s.journal.record(Received, m.Method, frame)
		switch {
		case err != nil:
			s.send(jsonrpc.ErrorResponse(nil, jsonrpc.Errorf(jsonrpc.CodeParseError, "%v", err)))
		case m.IsResponse():
			s.deliverAnswer(m)
		case s.opts.faults[m.Method] == "deaf":
			time.Sleep(lingerLimit)
		default:
			handle(m)
		}
	}
	s.journal.note(EOF)
}

// drain ends the calls that wait, and gives the others a moment to answer.
func (s *server) drain() {
	s.mu.Lock()
	for _, cancel := range s.calls {
		cancel()
	}
	s.mu.Unlock()
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(500 * time.Millisecond):
	}
}

func (s *server) handle(m jsonrpc.Message) {
	switch {
	case s.misbehave(m):
	case !m.IsRequest():
		s.notified(m)
	case !s.opts.serial && (m.Method == "tools/call" || m.Method == "tasks/result"):
		s.answerConcurrently(m)
	default:
		s.answer(context.Background(), m)
	}
}

// misbehave reports whether a fault took the place of handling m.
func (s *server) misbehave(m jsonrpc.Message) bool {
	switch s.opts.faults[m.Method] {
	case "":
		return false
	case "error":
		s.send(jsonrpc.ErrorResponse(s.echoID(m.ID), errors.New(m.Method+" fails on purpose")))
	case "junk":
		s.out.line("<html>not { JSON")
	case "bad-result":
		s.send(jsonrpc.Response(s.echoID(m.ID), rawjson.String("junk")))
	case "exit":
		complain(errors.New("exiting on " + m.Method))
		s.exit(1)
	case "mute":
		s.out.mute()
	case "close-stdout":
		_ = os.Stdout.Close()
	}
	return true
}

func (s *server) notified(m jsonrpc.Message) {
	if s.opts.answerNotifications {
		s.send(jsonrpc.Response(rawjson.Value("null"), rawjson.Value("{}")))
	}
	switch m.Method {
	case "notifications/initialized", "notifications/roots/list_changed":
		s.refreshRoots()
	case "notifications/cancelled":
		id := string(m.Params.Get("requestId"))
		s.mu.Lock()
		cancel := s.calls[id]
		delete(s.listeners, id)
		s.mu.Unlock()
		if cancel != nil {
			cancel()
			s.journal.record(Cancelled, m.Method, m.Raw)
		}
	}
}

func (s *server) answerConcurrently(m jsonrpc.Message) {
	ctx, cancel := context.WithCancel(context.Background())
	s.mu.Lock()
	s.calls[string(m.ID)] = cancel
	s.mu.Unlock()
	s.running.Go(func() {
		defer cancel()
		s.answer(ctx, m)
	})
}

func (s *server) send(m jsonrpc.Message) { s.out.message(m.Raw) }

func (s *server) echoID(id rawjson.Value) rawjson.Value {
	switch {
	case id.IsNumber() && s.opts.ids == "string":
		return rawjson.String(string(id))
	case id.IsNumber() && s.opts.ids == "float":
		return rawjson.Value(string(id) + ".0")
	}
	return id
}
