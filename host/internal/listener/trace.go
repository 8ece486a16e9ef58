package listener

import (
	"net/http"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// withTraceContext moves a trace from the HTTP headers, which end here, to _meta,
// which goes on to the server. A trace that is in _meta already is left alone.
func withTraceContext(msg jsonrpc.Message, header http.Header) jsonrpc.Message {
	if header["Traceparent"] == nil || !msg.IsRequest() || msg.Params.Get(mcp.Meta, "traceparent") != nil {
		return msg
	}
	params := msg.Params
	for _, name := range []string{"traceparent", "tracestate", "baggage"} {
		if values := header.Values(name); values != nil && params.Get(mcp.Meta, name) == nil {
			params = params.Set(rawjson.String(strings.Join(values, ",")), mcp.Meta, name)
		}
	}
	return msg.WithParams(params)
}
