package translate

import (
	"bytes"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Identity returns a server's result of initialize or server/discover, for a client.
func Identity(entry *catalog.Entry, client mcp.Client, serverInfo rawjson.Value) rawjson.Value {
	capabilities, identity := entry.Capabilities(), entry.Identity
	if !capabilities.IsObject() {
		capabilities = rawjson.Value("{}")
	}
	// Whatever the server says, a list from the catalogue may need correcting.
	for _, list := range mcp.Lists() {
		if entry.Can(list.Capability()) {
			capabilities = capabilities.Set(rawjson.Value("true"), list.Capability(), "listChanged")
		}
	}
	if entry.IsModern() != client.IsModern() {
		capabilities = withoutTasks(capabilities)
		identity = rawjson.Object("instructions", identity.Get("instructions"))
		if !client.IsModern() {
			identity = identity.With("serverInfo", serverInfo)
		}
	}
	identity = identity.Set(capabilities, "capabilities")
	if client.IsModern() {
		return identity.Set(rawjson.Strings(mcp.Revisions()), "supportedVersions")
	}
	revision := min(client.Revision, entry.Revision)
	if !mcp.IsLegacy(revision) {
		revision = client.Revision
	}
	return identity.Set(rawjson.String(revision), "protocolVersion")
}

// withoutTasks removes the one feature that the two eras do too differently to bridge.
func withoutTasks(capabilities rawjson.Value) rawjson.Value {
	return capabilities.Delete("tasks").Delete("extensions", mcp.TasksExtension)
}

// List returns one server's result for a list with these items.
func List(entry *catalog.Entry, kind mcp.List, items rawjson.Value, client mcp.Client) rawjson.Value {
	result := entry.Lists[kind].Rest.With(string(kind), items)
	if entry.IsModern() && !client.IsModern() {
		return legacyResult(result).Map(string(mcp.Tools), routing.ForLegacyClient)
	}
	return result
}

// Callable drops the tools of a list result that a modern client could not call: those
// that require a task in the legacy way.
func Callable(result rawjson.Value, client mcp.Client) rawjson.Value {
	if !client.IsModern() || !bytes.Contains(result, []byte("taskSupport")) {
		return result
	}
	return result.Map(string(mcp.Tools), func(tool rawjson.Value) rawjson.Value {
		if tool.Get("execution", "taskSupport").Is("required") {
			return nil
		}
		return tool
	})
}
