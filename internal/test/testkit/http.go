package testkit

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/sse"
)

// NewHTTPClient returns a Client of a Streamable HTTP endpoint, and what drops its connections.
func NewHTTPClient(t testing.TB, url string) (client *Client, leave func()) {
	answers, lines := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	p := &poster{life: ctx, url: url, lines: lines, streams: map[string]context.CancelFunc{}}
	leave = func() {
		cancel()
		_ = lines.Close()
	}
	t.Cleanup(leave)
	return NewClient(t, answers, p), leave
}

// A poster sends each line as Streamable HTTP, and turns what comes back into lines.
type poster struct {
	life    context.Context
	url     string
	lines   io.Writer
	session string
	// streams close those of modern requests, by id, which is how they are cancelled.
	streams map[string]context.CancelFunc
}

func (p *poster) Write(line []byte) (int, error) {
	msg := jsonrpc.Split(bytes.Clone(bytes.TrimSpace(line)))
	if cancel := p.streams[string(msg.Params.Get("requestId"))]; cancel != nil && msg.Method == mcp.Cancelled {
		cancel()
		return len(line), nil
	}
	request := p.newRequest(http.MethodPost, msg.Raw)
	if revision := msg.Params.Get(mcp.Meta, mcp.MetaRevision); revision != nil {
		ctx, cancel := context.WithCancel(p.life)
		request, p.streams[string(msg.ID)] = request.WithContext(ctx), cancel
		request.Header.Set(mcp.HeaderRevision, revision.Text())
		for name, value := range mcp.Headers(msg, nil) {
			request.Header.Set(name, value)
		}
	}
	if msg.Raw.IsArray() || msg.IsRequest() && msg.Method != mcp.Initialize {
		go func() { _ = p.do(request) }() // A failure shows as an answer that never comes.
		return len(line), nil
	}
	if err := p.do(request); err != nil || msg.Method != mcp.Initialized {
		return len(line), err
	}
	return len(line), p.do(p.newRequest(http.MethodGet, nil))
}

func (p *poster) newRequest(method string, body []byte) *http.Request {
	request, _ := http.NewRequestWithContext(p.life, method, p.url, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if p.session != "" {
		request.Header.Set(mcp.HeaderSession, p.session)
	}
	return request
}

func (p *poster) do(request *http.Request) error {
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // relay closes it.
	if err != nil {
		return err
	}
	if id := response.Header.Get(mcp.HeaderSession); id != "" {
		p.session = id
	}
	go p.relay(response)
	return nil
}

func (p *poster) relay(response *http.Response) {
	defer response.Body.Close()
	if response.Header.Get("Content-Type") != sse.MediaType {
		if body, _ := io.ReadAll(response.Body); len(body) > 0 {
			_, _ = p.lines.Write(append(body, '\n'))
		}
		return
	}
	events := sse.NewReader(response.Body, 64<<20)
	for event, err := events.Next(); err == nil; event, err = events.Next() {
		_, _ = p.lines.Write(slices.Concat(event.Data, []byte("\n")))
	}
}
