package mcp

import (
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// ModernClient reads a client from a request's _meta, or returns the error that
// the specification names.
func ModernClient(meta rawjson.Value) (Client, error) {
	revision := meta.Get(MetaRevision)
	client := Client{
		Revision: revision.Text(), Info: meta.Get(MetaClientInfo),
		Capabilities: meta.Get(MetaCapabilities), Level: Level(meta.Get(MetaLogLevel).Text()),
	}
	switch {
	case revision.IsString() && !client.IsModern():
		return client, UnsupportedRevision(client.Revision)
	case !revision.IsString() || !client.Capabilities.IsObject():
		return client, jsonrpc.Errorf(jsonrpc.CodeInvalidParams,
			"a request must carry %s and %s in _meta, or follow initialize", MetaRevision, MetaCapabilities)
	case client.Level != "" && !client.Level.Valid():
		return client, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%.50q is not a log level", client.Level)
	}
	return client, nil
}

// UnsupportedRevision is the error for a request in a revision that we lack.
func UnsupportedRevision(requested string) error {
	return &jsonrpc.Error{
		Code: CodeUnsupportedRevision, Message: "Unsupported protocol version",
		Data: rawjson.Object("supported", rawjson.Strings(Revisions())).With("requested", rawjson.String(requested)),
	}
}
