// Package mcp holds the words of the Model Context Protocol that mcpherd acts
// on. Everything else in a message passes through unread.
package mcp

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Revisions are dates, so they compare as strings.
const (
	// Modern has no handshake: each request carries version and capabilities.
	Modern = "2026-07-28"
	// LatestLegacy is the last revision that opens with initialize.
	LatestLegacy = "2025-11-25"
)

// Revisions lists those that mcpherd speaks, newest first.
func Revisions() []string {
	return []string{Modern, LatestLegacy, "2025-06-18", "2025-03-26", "2024-11-05"}
}

// IsLegacy reports whether revision is one of ours that opens with initialize.
func IsLegacy(revision string) bool {
	return revision != Modern && slices.Contains(Revisions(), revision)
}

// The methods.
const (
	Initialize   = "initialize"
	Discover     = "server/discover"
	Ping         = "ping"
	CallTool     = "tools/call"
	GetPrompt    = "prompts/get"
	ReadResource = "resources/read"
	Complete     = "completion/complete"
	Subscribe    = "resources/subscribe"
	Unsubscribe  = "resources/unsubscribe"
	Listen       = "subscriptions/listen"
	SetLevel     = "logging/setLevel"
	ListTasks    = "tasks/list"
	TaskResult   = "tasks/result"

	ListRoots = "roots/list"
	Sample    = "sampling/createMessage"
	Elicit    = "elicitation/create"

	Initialized     = "notifications/initialized"
	Cancelled       = "notifications/cancelled"
	Progress        = "notifications/progress"
	LogMessage      = "notifications/message"
	RootsChanged    = "notifications/roots/list_changed"
	ResourceUpdated = "notifications/resources/updated"
	TaskUpdated     = "notifications/tasks"
	Acknowledged    = "notifications/subscriptions/acknowledged"
)

// The keys in _meta.
const (
	Meta             = "_meta"
	ProgressToken    = "progressToken"
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaRelatedTask  = "io.modelcontextprotocol/related-task"
)

// InputRequired is the resultType with which a modern server asks for input.
const InputRequired = "input_required"

// TasksExtension names tasks among a modern peer's extensions.
const TasksExtension = "io.modelcontextprotocol/tasks"

// The error codes that MCP adds to JSON-RPC.
const (
	CodeResourceNotFound    = -32002 // legacy only
	CodeHeaderMismatch      = -32020
	CodeMissingCapability   = -32021
	CodeUnsupportedRevision = -32022
	CodeURLElicitation      = -32042 // legacy only
)

// IsModernError reports whether only a modern server would send this code.
func IsModernError(code int64) bool {
	return code == CodeHeaderMismatch || code == CodeMissingCapability || code == CodeUnsupportedRevision
}

// HasMethod reports false for a method that only the other era has.
func HasMethod(modern bool, method string) bool {
	switch method {
	case Initialize, Ping, SetLevel, Subscribe, Unsubscribe:
		return !modern
	case Discover, Listen:
		return modern
	}
	return true
}

// TakesInput reports whether a modern server may answer the method with a
// request for input.
func TakesInput(method string) bool {
	return method == CallTool || method == GetPrompt || method == ReadResource
}

// AboutTask reports whether the method follows up a task.
func AboutTask(method string) bool { return strings.HasPrefix(method, "tasks/") }

// CapabilityFor returns the client capability that a server's request needs, or
// "" if it is not one that we know.
func CapabilityFor(method string) string {
	switch method {
	case ListRoots:
		return "roots"
	case Sample:
		return "sampling"
	case Elicit:
		return "elicitation"
	}
	return ""
}

// A Client is how a client presents itself.
type Client struct {
	Revision     string
	Info         rawjson.Value
	Capabilities rawjson.Value
	// Level is the least severe log message that it wants; "" if it has not said.
	Level Level
}

// IsModern reports whether the client speaks the modern revision.
func (c Client) IsModern() bool { return c.Revision == Modern }

// Can reports whether the client has declared a capability.
func (c Client) Can(capability string) bool { return c.Capabilities.Get(capability).Exists() }

// Stamp returns params with the _meta that a modern server requires.
func (c Client) Stamp(params rawjson.Value) rawjson.Value {
	meta := params.Get(Meta).Set(rawjson.String(Modern), MetaRevision).Set(c.Capabilities, MetaCapabilities)
	if c.Info != nil {
		meta = meta.Set(c.Info, MetaClientInfo)
	}
	if c.Level != "" {
		meta = meta.Set(rawjson.String(string(c.Level)), MetaLogLevel)
	}
	return params.Set(meta, Meta)
}

// Unstamp removes what [Client.Stamp] adds, by which a server that speaks both
// eras would take the request for a modern one.
func Unstamp(params rawjson.Value) rawjson.Value {
	meta := params.Get(Meta).Delete(MetaRevision).Delete(MetaCapabilities).Delete(MetaClientInfo).Delete(MetaLogLevel)
	for range meta.Members() {
		return params.Set(meta, Meta)
	}
	return params.Delete(Meta)
}

// A Level is the severity of a log message.
type Level string

// Debug is the most verbose level.
const Debug Level = "debug"

func (l Level) rank() int {
	return slices.Index([]Level{Debug, "info", "notice", "warning", "error", "critical", "alert", "emergency"}, l)
}

// Valid reports whether the specification has this level.
func (l Level) Valid() bool { return l.rank() >= 0 }

// Admits reports whether someone who asked for l wants a message of this level.
func (l Level) Admits(message Level) bool { return message.rank() >= l.rank() || !message.Valid() }

// Wants reports whether the client is to be sent a notification. A modern one
// gets log messages only if it asks; a legacy one unless it says not.
func (c Client) Wants(method string, params rawjson.Value) bool {
	return method != LogMessage || (c.Level != "" || !c.IsModern()) && c.Level.Admits(Level(params.Get("level").Text()))
}
