package listener

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	jsonType = "application/json"
	// stride is how much must move within each [Limits.Stall].
	stride = 1 << 20
	// largestBodies is how many bodies of the largest size may be read at once.
	largestBodies = 4
)

func (h *Handler) post(w http.ResponseWriter, r *http.Request, as gateway.Client) (rawjson.Value, error) {
	if mediaType(r.Header.Get("Content-Type")) != jsonType {
		return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s", jsonType)
	}
	out := h.newReply(w, r)
	if !out.acceptsJSON && !out.acceptsEvents {
		return nil, refuse(http.StatusNotAcceptable, "the Accept header must list application/json and text/event-stream")
	}
	body, err := h.readBody(w, r, h.gateway.RequestLimit(as.Server))
	if err != nil {
		return nil, err
	}
	msg, err := jsonrpc.Read(body)
	if err != nil {
		return msg.ID, err
	}
	if msg.IsBatch() {
		return nil, h.postBatch(out, as, msg.Raw)
	}
	msg = withTraceContext(msg, r.Header)
	switch {
	case !h.gateway.Admitting() && msg.IsRequest() && msg.Params.Get("requestState") == nil:
		err = errStopping()
	case isLegacy(r, msg):
		err = h.postLegacy(out, as, msg)
	default:
		err = h.postModern(out, as, msg)
	}
	return msg.ID, err
}

func mediaType(header string) string {
	name, _, _ := strings.Cut(header, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// readBody grows its buffer only as bytes arrive, whatever length was announced.
func (h *Handler) readBody(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	tooLarge := func() error {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes (max_message_size)", limit)
	}
	if r.ContentLength > int64(limit) {
		return nil, tooLarge()
	}
	control := http.NewResponseController(w)
	body, held := make([]byte, 0, min(max(r.ContentLength+1, 512), 64<<10)), 0
	defer func() { h.reading.Add(int64(-held)) }()
	for renewAt := 0; ; {
		if len(body) >= renewAt {
			renewAt += stride
			_ = control.SetReadDeadline(time.Now().Add(h.limits.Stall)) // An embedder's writer may have none.
		}
		if len(body) == cap(body) {
			body = slices.Grow(body, min(len(body), limit+1-len(body)))
			growth := cap(body) - held
			held += growth
			if h.reading.Add(int64(growth)) > largestBodies*int64(h.gateway.MaxMessageSize()) {
				return nil, refuse(http.StatusServiceUnavailable, "too many large requests are arriving at once")
			}
		}
		n, err := r.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			return nil, tooLarge()
		case errors.Is(err, io.EOF):
			_ = control.SetReadDeadline(time.Time{})
			return body, nil
		case err != nil:
			return nil, refuse(http.StatusRequestTimeout, "the body did not arrive")
		}
	}
}

// isLegacy tells the eras apart by what only a modern client would send.
func isLegacy(r *http.Request, msg jsonrpc.Message) bool {
	header, inBody := r.Header.Get(mcp.HeaderRevision), msg.Params.Get(mcp.Meta, mcp.MetaRevision)
	if inBody != nil && (inBody.Is(mcp.Modern) || r.Header.Get(mcp.HeaderSession) == "") {
		return false
	}
	return header == "" || mcp.IsLegacy(header) || msg.Method == mcp.Initialize
}

func (h *Handler) postModern(out *reply, as gateway.Client, msg jsonrpc.Message) error {
	if err := checkModern(out.request.Header, msg); err != nil {
		return err
	}
	s, err := h.enterStateless(as, msg)
	if err != nil {
		return err
	}
	defer h.leave(s)
	if !msg.IsRequest() {
		out.writer.WriteHeader(http.StatusAccepted)
		return nil
	}
	cancel := s.HandlePosted(msg, out.mailbox, out.request.Header)
	defer cancel()
	out.deliver(modernStatus)
	return nil
}

func checkModern(header http.Header, msg jsonrpc.Message) error {
	meta := msg.Params.Get(mcp.Meta)
	if revision := meta.Get(mcp.MetaRevision); revision.IsString() {
		if err := mcp.CheckHeader(mcp.HeaderRevision, header[mcp.HeaderRevision], revision); err != nil {
			return err
		}
	}
	switch revision := header.Get(mcp.HeaderRevision); {
	case revision != mcp.Modern && revision != "":
		return mcp.UnsupportedRevision(revision)
	case msg.IsResponse():
		return jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "revision %s has no responses from the client", mcp.Modern)
	case !msg.IsRequest():
		return nil
	}
	if _, err := mcp.ModernClient(meta); err != nil {
		return err
	}
	if err := mcp.CheckHeader(mcp.HeaderMethod, header[mcp.HeaderMethod], rawjson.String(msg.Method)); err != nil {
		return err
	}
	// Only these three methods must have the header, but none may have a wrong one.
	if subject := mcp.Subject(msg); subject.Exists() && (mcp.TakesInput(msg.Method) || header[mcp.HeaderName] != nil) {
		return mcp.CheckHeader(mcp.HeaderName, header[mcp.HeaderName], subject)
	}
	return nil
}

// modernStatus gives the status that the modern revision ties to an answer.
func modernStatus(answer []byte) int {
	if len(answer) >= jsonrpc.Large {
		return http.StatusOK
	}
	switch code := jsonrpc.Code(jsonrpc.Split(answer).Err()); {
	case code == jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	case mcp.IsModernError(code):
		return http.StatusBadRequest
	}
	return http.StatusOK
}
