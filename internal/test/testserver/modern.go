package testserver

import (
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	modernRevision = "2026-07-28"
	modernVersions = `["` + modernRevision + `"]`

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClientInfo   = "io.modelcontextprotocol/clientInfo"
	metaServerInfo   = "io.modelcontextprotocol/serverInfo"
	metaLogLevel     = "io.modelcontextprotocol/logLevel"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"

	codeMissingCapability  = -32021
	codeUnsupportedVersion = -32022
)

func (r *request) admitModern() error {
	r.modern = true
	r.clientInfo, r.capabilities = r.meta(metaClientInfo), r.meta(metaCapabilities)
	version := r.meta(metaVersion)
	switch {
	case !version.IsString() || !r.capabilities.IsObject():
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "_meta needs %s and %s", metaVersion, metaCapabilities)
	case !version.Is(modernRevision):
		return unsupportedVersion(version.Text())
	}
	return nil
}

func unsupportedVersion(requested string) error {
	return &jsonrpc.Error{
		Code:    codeUnsupportedVersion,
		Message: "unsupported protocol version",
		Data:    rawjson.Object("supported", rawjson.Value(modernVersions)).With("requested", rawjson.String(requested)),
	}
}

func (r *request) dispatchModern() (rawjson.Value, error) {
	switch r.Method {
	case "server/discover":
		return rawjson.Object("supportedVersions", rawjson.Value(modernVersions)).
			With("capabilities", r.offer()).
			With("instructions", r.instructions()), nil
	case "subscriptions/listen":
		filter := orDefault(r.Params.Get("notifications"), "{}")
		r.mu.Lock()
		defer r.mu.Unlock() // nothing may overtake the acknowledgement
		r.listeners[string(r.ID)] = filter
		params := rawjson.Object("notifications", filter).Set(r.ID, "_meta", metaSubscription)
		r.send(jsonrpc.Notification("notifications/subscriptions/acknowledged", params))
		return nil, errNoAnswer
	}
	return nil, r.methodNotFound()
}

// modernResult adds the members that the modern era demands of a result.
func (r *request) modernResult(result rawjson.Value) rawjson.Value {
	if !result.Get("resultType").Exists() {
		result = result.With("resultType", rawjson.String("complete"))
	}
	if r.Method != "tools/call" && r.Method != "prompts/get" && r.Method != "completion/complete" {
		result = result.With("ttlMs", rawjson.Int(60_000)).With("cacheScope", rawjson.String("private"))
	}
	return result.Set(r.identity(), "_meta", metaServerInfo)
}
