package http

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/internal/wire/sse"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// acceptTimeout bounds the POST of a notification or a response, for which
	// the host keeps no deadline.
	acceptTimeout = time.Minute
	// drainTimeout is how long we wait for the end of a body that we are done
	// with. Reaching it lets the connection be used again.
	drainTimeout = 100 * time.Millisecond
)

var errBodyTooLarge = errors.New("the body is too large")

// An exchange is one outgoing message and all that comes back for it.
type exchange struct {
	conn     *conn
	seq      uint64
	msg      jsonrpc.Message
	revision string
	metadata http.Header
}

func newExchange(c *conn, out shared.Outgoing) (*exchange, error) {
	metadata, err := remote.ParseHeaders(out.Metadata)
	if err != nil {
		return nil, err
	}
	x := &exchange{conn: c, seq: out.Seq, msg: jsonrpc.Split(bytes.Clone(out.Data)), revision: out.Revision, metadata: metadata}
	if x.revision == "" {
		// server/discover comes before any agreement, yet needs the header.
		x.revision = x.msg.Params.Get(mcp.Meta, mcp.MetaRevision).Text()
	}
	return x, nil
}

// modern reports whether the revision does without sessions, the standalone
// stream and resumption.
func (x *exchange) modern() bool { return x.revision >= mcp.Modern }

// send sends the message, and delivers the answer if it is a request.
func (x *exchange) send(ctx context.Context) *shared.Failure {
	if !x.msg.IsRequest() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, acceptTimeout)
		defer cancel()
	}
	if ch := x.conn.currentChannel(); ch != nil {
		return ch.post(ctx, x)
	}
	switch old := x.conn.endpoint.SSE; {
	case old == nil && x.msg.Method == mcp.Initialize:
		return x.detect(ctx)
	case old == nil || !*old:
		return x.post(ctx)
	case x.msg.Method != mcp.Initialize:
		return notRun(failf(shared.Rejected, "%s is set to HTTP+SSE, which opens with initialize", x.conn.endpoint))
	}
	ch, failure := x.conn.openChannel(ctx)
	if failure != nil {
		return failure
	}
	return ch.post(ctx, x)
}

// detect sends initialize, and turns to HTTP+SSE if the server takes no POST.
func (x *exchange) detect(ctx context.Context) *shared.Failure {
	rejection := x.post(ctx)
	if rejection == nil || rejection.Kind != shared.Rejected {
		return rejection
	}
	switch ch, failure := x.conn.openChannel(ctx); {
	case failure == nil:
		return ch.post(ctx, x)
	case failure.Kind == shared.Rejected:
		return rejection
	default:
		return failure
	}
}

// post is send over Streamable HTTP.
func (x *exchange) post(ctx context.Context) *shared.Failure {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()

	header := x.header()
	resp, failure := x.conn.endpoint.do(ctx, request{method: http.MethodPost, header: header, body: x.msg.Raw})
	if failure != nil {
		return failure
	}
	defer func() { _ = resp.Body.Close() }()

	if !succeeded(resp) {
		return x.readRefusal(ctx, resp, header.Get(mcp.HeaderSession) != "")
	}
	if x.msg.Method == mcp.Initialize {
		x.conn.setSessionID(resp.Header.Get(mcp.HeaderSession))
	}
	if x.msg.IsRequest() {
		if failure := x.readAnswer(ctx, resp); failure != nil {
			return failure
		}
	}
	drain(resp, hangUp)
	return nil
}

func drain(resp *http.Response, hangUp func()) {
	defer time.AfterFunc(drainTimeout, hangUp).Stop()
	_, _ = io.Copy(io.Discard, resp.Body)
}

func (x *exchange) header() http.Header {
	s := session{revision: x.revision}
	if !x.modern() && x.msg.Method != mcp.Initialize {
		s.id = x.conn.currentSession().id
	}
	header := x.metadata.Clone()
	maps.Copy(header, s.header())
	header.Set("Content-Type", mediaJSON)
	header.Set("Accept", mediaJSON+", "+sse.MediaType)
	return header
}

func (x *exchange) readAnswer(ctx context.Context, resp *http.Response) *shared.Failure {
	c := x.conn
	switch content := mediaType(resp); {
	case content == sse.MediaType:
		return x.readStream(ctx, resp.Body)
	case resp.ContentLength == 0:
		return outcomeUnknown("%s answered %s without a response", c.endpoint, statusOf(resp))
	case content != mediaJSON:
		return c.endpoint.wrongContent(resp)
	}
	switch body, err := readBody(resp, c.maxMessageSize); {
	case errors.Is(err, errBodyTooLarge):
		return c.tooLarge()
	case err != nil:
		return outcomeUnknown("the answer from %s was cut short: %s", c.endpoint, describe(err))
	case !c.dispatch(ctx, x.source(), body):
		return outcomeUnknown("%s answered with no JSON-RPC response to the request", c.endpoint)
	}
	return nil
}

// readRefusal delivers the JSON-RPC error in the body of a failed POST, if
// there is one and the status leaves room for it.
func (x *exchange) readRefusal(ctx context.Context, resp *http.Response, hadSession bool) *shared.Failure {
	endpoint := x.conn.endpoint
	failure, final := endpoint.refusal(resp, hadSession)
	if final || !x.msg.IsRequest() || mediaType(resp) == mediaHTML {
		return endpoint.explain(failure, resp)
	}
	body, err := readBody(resp, x.conn.maxMessageSize)
	if err != nil {
		return failure
	}
	answer, ok := x.errorIn(body, resp.StatusCode)
	if !ok {
		return endpoint.explainWith(failure, resp, body)
	}
	x.conn.deliver(ctx, shared.Incoming{Seq: x.seq, Data: endpoint.withoutEchoes(answer, credentialsIn(resp.Request)...)})
	return nil
}

func (x *exchange) errorIn(body []byte, status int) (answer rawjson.Value, ok bool) {
	raw, err := rawjson.Validate(body)
	if err != nil {
		return nil, false
	}
	msg := jsonrpc.Split(raw)
	// Without our id, a 5xx may come from anything that stands in between.
	if !msg.Error.IsObject() || status >= 500 && !msg.ID.Exists() {
		return nil, false
	}
	return x.source().answer(msg)
}

func (x *exchange) source() source {
	return source{seq: x.seq, id: x.msg.ID, opening: x.msg.Method == mcp.Initialize || x.msg.Method == mcp.Discover}
}

func readBody(resp *http.Response, limit int) ([]byte, error) {
	if resp.ContentLength > int64(limit) {
		return nil, errBodyTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, int64(limit)+1))
	if len(body) > limit {
		return nil, errBodyTooLarge
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), err
}
