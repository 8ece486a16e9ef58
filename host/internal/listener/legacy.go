package listener

import (
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/batch"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// postLegacy serves a message in a session. A connection that drops cancels
// nothing here: these revisions say so in a notification.
func (h *Handler) postLegacy(out *reply, as gateway.Client, msg jsonrpc.Message) error {
	if msg.Method == mcp.Initialize && msg.IsRequest() {
		return h.initialize(out, as, msg)
	}
	s, err := h.enter(out.request, as)
	if err != nil {
		return err
	}
	defer h.leave(s)
	out.streams = &s.streams
	s.Handle(msg, out.mailbox)
	if msg.IsRequest() {
		out.deliver(nil)
	} else {
		out.writer.WriteHeader(http.StatusAccepted)
	}
	return nil
}

func (h *Handler) initialize(out *reply, as gateway.Client, msg jsonrpc.Message) error {
	s, err := h.open(rand.Text(), as)
	if err != nil {
		return err
	}
	defer h.leave(s)
	out.writer.Header().Set(mcp.HeaderSession, s.id)
	s.Handle(msg, out.mailbox)
	accepted := false
	out.deliver(func(answer []byte) int {
		accepted = jsonrpc.Split(answer).Error == nil
		if !accepted {
			out.writer.Header().Del(mcp.HeaderSession)
		}
		return http.StatusOK
	})
	if !accepted {
		h.end(s)
	}
	return nil
}

func (h *Handler) postBatch(out *reply, as gateway.Client, array rawjson.Value) error {
	if out.request.Header.Get(mcp.HeaderRevision) == mcp.Modern {
		return refuse(http.StatusBadRequest, "revision %s has no batches", mcp.Modern)
	}
	if !h.gateway.Admitting() {
		return errStopping()
	}
	s, err := h.enter(out.request, as)
	if err != nil {
		return err
	}
	defer h.leave(s)
	out.streams = &s.streams
	batch.Handle(h.gateway, s.Session, array, out.mailbox)
	out.acceptSilence = true
	out.deliver(nil)
	return nil
}

// get serves a session's stream of the messages that belong to no request, or
// the rest of a stream that broke.
func (h *Handler) get(w http.ResponseWriter, r *http.Request, as gateway.Client) error {
	out := h.newReply(w, r)
	if r.Header.Get(mcp.HeaderSession) == "" || !out.acceptsEvents {
		return onlyPost(w)
	}
	s, err := h.enter(r, as)
	if err != nil {
		return err
	}
	defer h.leave(s)
	out.streams = &s.streams
	switch lastEvent := r.Header.Get("Last-Event-ID"); {
	case strings.HasPrefix(lastEvent, requestStream):
		if err := s.streams.resume(out, lastEvent); err != nil {
			return err
		}
		if _, over := out.mailbox.peek(out.news); over {
			out.mailbox.leave(out.news)
			w.WriteHeader(http.StatusNoContent) // An empty stream would have the client try again.
			return nil
		}
	case !h.gateway.Admitting():
		return errStopping()
	default:
		if s.streams.resume(out, lastEvent) != nil {
			out.stream = s.streams.add(out.mailbox, ownStream)
		}
		s.attach(out.mailbox)
	}
	out.beginEvents()
	out.deliver(nil)
	return nil
}

func (h *Handler) delete(w http.ResponseWriter, r *http.Request, as gateway.Client) error {
	if r.Header.Get(mcp.HeaderSession) == "" {
		return onlyPost(w)
	}
	s, err := h.enter(r, as)
	if err != nil {
		return err
	}
	h.end(s)
	w.WriteHeader(http.StatusOK)
	return nil
}

func onlyPost(w http.ResponseWriter) error {
	w.Header().Set("Allow", http.MethodPost)
	return refuse(http.StatusMethodNotAllowed, "use POST; GET and DELETE are for a session, and GET must accept text/event-stream")
}
