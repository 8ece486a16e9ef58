package listener

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// How many notifications, of what size, wait for a client to open its stream.
const (
	maxHeld     = 32
	maxHeldSize = 1024
)

// A session is a legacy client's, or stands for all modern ones that are alike.
type session struct {
	*gateway.Session
	id string
	// owner is the digest of its client.
	owner   string
	streams streams

	// These are guarded by Handler.mu.
	open   int // requests and streams
	idle   time.Time
	expiry *time.Timer

	mu     sync.Mutex
	stream *mailbox
	held   [][]byte
}

// isIdle needs Handler.mu. A call outlasts its HTTP request if the stream has broken,
// or the client has gone off to answer a question.
func (s *session) isIdle() bool { return s.open == 0 && !s.HasCalls() }

// open begins a session, and enters it. At the limit it ends the one that has
// been idle longest: many clients never end theirs, and one that comes back is
// told to begin again.
func (h *Handler) open(id string, as gateway.Client) (*session, error) {
	s := &session{id: id, owner: digest(as, ""), open: 1}
	if !as.Stateless {
		as.Outlet = s.push
	}
	var err error
	if s.Session, err = h.gateway.Open(as); err != nil {
		return nil, err
	}
	s.streams.life, s.streams.window, s.streams.history = s.Context(), h.limits.Resume, &h.history

	h.mu.Lock()
	var evicted *session
	if len(h.sessions) >= h.limits.Sessions {
		evicted = s
		for _, other := range h.sessions {
			if (evicted == s || other.idle.Before(evicted.idle)) && other.isIdle() {
				evicted = other
			}
		}
		delete(h.sessions, evicted.id)
	}
	if evicted != s {
		h.sessions[s.id] = s
	}
	s.expiry = time.AfterFunc(h.limits.SessionIdle, func() { h.expire(s) })
	h.mu.Unlock()

	context.AfterFunc(s.Context(), func() {
		s.expiry.Stop()
		s.attach(nil)
	})
	if evicted != nil {
		evicted.Close()
	}
	if evicted == s {
		return nil, refuse(http.StatusServiceUnavailable, "%d sessions are in use, which is the limit", h.limits.Sessions)
	}
	return s, nil
}

// enter finds the request's session, and keeps it from expiring until leave.
func (h *Handler) enter(r *http.Request, as gateway.Client) (*session, error) {
	id := r.Header.Get(mcp.HeaderSession)
	if revision := r.Header.Get(mcp.HeaderRevision); revision != "" && !mcp.IsLegacy(revision) {
		return nil, mcp.UnsupportedRevision(revision)
	}
	if id == "" {
		return nil, refuse(http.StatusBadRequest, "send initialize first, and then its %s; or use revision %s", mcp.HeaderSession, mcp.Modern)
	}
	owner := digest(as, "")
	if s := h.find(id, func(s *session) bool { return !s.Client().Stateless && s.owner == owner }); s != nil {
		return s, nil
	}
	return nil, refuse(http.StatusNotFound, "the session has ended; send initialize again")
}

// enterStateless is enter for a modern client. A server learns its client's extensions
// as it starts, so those who share a session have the same.
func (h *Handler) enterStateless(as gateway.Client, msg jsonrpc.Message) (*session, error) {
	as.Stateless = true
	id := digest(as, string(mcp.StartExtensions(msg.Params)))
	h.openingStateless.Lock()
	defer h.openingStateless.Unlock()
	if s := h.find(id, func(*session) bool { return true }); s != nil {
		return s, nil
	}
	return h.open(id, as)
}

func (h *Handler) find(id string, fits func(*session) bool) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.sessions[id]
	if s == nil || !fits(s) {
		return nil
	}
	s.open++
	return s
}

func (h *Handler) leave(s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s.open--
	s.idle = time.Now()
}

func (h *Handler) expire(s *session) {
	h.mu.Lock()
	left := h.limits.SessionIdle
	// Modern clients cannot say that they are still there. Unless the program tells them
	// apart they have few sessions, so those last, and their servers with them.
	if s.isIdle() && (!s.Client().Stateless || h.Identify != nil) {
		left -= time.Since(s.idle)
	}
	if left > 0 && s.Context().Err() == nil {
		s.expiry.Reset(left)
	} else if h.sessions[s.id] == s {
		delete(h.sessions, s.id) // At once, or a request could enter it as it closes.
	}
	h.mu.Unlock()
	if left <= 0 {
		s.Close()
	}
}

func (h *Handler) end(s *session) {
	h.mu.Lock()
	delete(h.sessions, s.id)
	h.mu.Unlock()
	s.Close()
}

// attach makes a stream, or none, the session's, and ends the one before: a
// client that reconnects may not have been able to close that.
func (s *session) attach(stream *mailbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stream != nil && s.stream != stream {
		s.stream.Finish(nil)
	}
	s.stream = stream
	if stream == nil {
		return
	}
	for _, msg := range s.held {
		stream.Send(msg)
	}
	s.held = nil
	if s.Context().Err() != nil {
		stream.Finish(nil)
	}
}

// push is the session's outlet.
func (s *session) push(msg []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stream != nil && s.stream.Send(msg) {
		return true
	}
	// A request cannot wait for a stream that may never come.
	if len(msg) > maxHeldSize || jsonrpc.Split(msg).IsRequest() {
		return false
	}
	if !slices.ContainsFunc(s.held, func(held []byte) bool { return bytes.Equal(held, msg) }) {
		s.held = append(s.held[max(0, len(s.held)+1-maxHeld):], bytes.Clone(msg))
	}
	return true
}
