package gateway

import (
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	inputRequired = "input_required"
	// metaRecycled is the key under which a result tells of a restart.
	metaRecycled = "mcpherd/recycled"
)

// translateRequest fits a request to the server's era.
func translateRequest(msg jsonrpc.Message, client mcp.Client, modernServer bool) jsonrpc.Message {
	switch {
	case client.IsModern() == modernServer:
		return msg
	case client.IsModern():
		return msg.WithParams(mcp.Unstamp(msg.Params))
	}
	// A legacy client that set no level gets whatever the server logs.
	client.Capabilities = withoutTasks(client.Capabilities)
	if client.Level == "" {
		client.Level = mcp.Debug
	}
	return msg.WithParams(client.Stamp(msg.Params.Delete("task")))
}

// translateResponse fits a response to the client's revision, and adds word of a
// restart. If neither is needed, which is the rule, it reads nothing.
func (x *exchange) translateResponse(msg jsonrpc.Message, lease *supervise.Lease) jsonrpc.Message {
	revision := lease.Peer.Revision()
	toModern := x.original.client.IsModern() && revision != mcp.Modern
	if msg.Error.Exists() || !msg.Result.IsObject() {
		if toModern {
			return modernError(msg)
		}
		return msg
	}
	recycled, hadState := x.binding.catchUp(x.share, lease)
	if recycled == "" && !toModern && x.original.client.Revision >= revision {
		return msg
	}

	// A large result has only been routed so far, and editing takes a sound one.
	raw, err := rawjson.Validate(msg.Raw)
	if err != nil {
		return jsonrpc.ErrorResponse(msg.ID, x.share.blame(fmt.Errorf("its answer is malformed: %w", err)))
	}
	result := raw.Get("result")
	switch {
	case toModern:
		result = modernResult(x.original.Method, result, x.session.serverInfo())
	case revision == mcp.Modern && !x.original.client.IsModern():
		result = legacyResult(result)
	}
	result = downgradeContent(result, x.original.client.Revision)
	if recycled != "" {
		result = noteRestart(result, recycled, hadState && x.share.server.Lifecycle.RestartNotice && x.original.Method == mcp.CallTool)
	}
	return jsonrpc.Split(raw.Set(result, "result"))
}

// catchUp returns why the server has been restarted since the client last heard
// from it, if it has, and whether the client had used it by then.
func (b *binding) catchUp(from *share, lease *supervise.Lease) (recycled string, hadState bool) {
	if from != b.share.Load() {
		return "", false // It is a late answer from a server that the client has left.
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	recycled, hadState, b.restarted = b.restarted, b.used, ""
	if lease.Generation > b.generation {
		recycled = lease.Recycled
	}
	b.generation, b.used = max(b.generation, lease.Generation), true
	return recycled, hadState
}

func noteRestart(result rawjson.Value, reason string, tellModel bool) rawjson.Value {
	if content := result.Get("content"); tellModel && content.IsArray() {
		notice := textBlock(fmt.Sprintf("Note: this server was restarted before this call (%s). "+
			"Whatever it held in memory from earlier calls, such as open pages or sessions, is gone.", reason))
		result = result.Set(rawjson.Array(append(slices.Collect(content.Elements()), notice)...), "content")
	}
	return result.Set(rawjson.Object("reason", rawjson.String(reason)), mcp.Meta, metaRecycled)
}

func textBlock(text string) rawjson.Value {
	return rawjson.Object("type", rawjson.String("text")).With("text", rawjson.String(text))
}

// modernResult adds the members that the modern revision requires and result lacks.
func modernResult(method string, result, serverInfo rawjson.Value) rawjson.Value {
	fill := func(value rawjson.Value, path ...string) {
		if !result.Get(path...).Exists() {
			result = result.Set(value, path...)
		}
	}
	fill(rawjson.String("complete"), "resultType")
	_, isList := mcp.ListFor(method)
	if (isList || method == mcp.ReadResource || method == mcp.Discover) && result.Get("resultType").Is("complete") {
		fill(rawjson.Int(0), "ttlMs")
		fill(rawjson.String("private"), "cacheScope")
	}
	fill(serverInfo, mcp.Meta, mcp.MetaServerInfo)
	return result
}

// legacyResult removes what a legacy client's schema has no place for.
func legacyResult(result rawjson.Value) rawjson.Value {
	if structured := result.Get("structuredContent"); structured != nil && !structured.IsObject() {
		result = result.Delete("structuredContent")
	}
	return result.Delete("resultType").Delete("ttlMs").Delete("cacheScope")
}

// modernError replaces the codes that the modern revision forbids.
func modernError(msg jsonrpc.Message) jsonrpc.Message {
	switch jsonrpc.Code(msg.Err()) {
	case mcp.CodeResourceNotFound:
		return jsonrpc.Split(msg.Raw.Set(rawjson.Int(jsonrpc.CodeInvalidParams), "error", "code"))
	case mcp.CodeURLElicitation:
		return jsonrpc.Split(msg.Raw.Set(rawjson.Int(jsonrpc.CodeInternalError), "error", "code"))
	}
	return msg
}

// downgradeContent turns the content blocks that a revision lacks into text.
func downgradeContent(result rawjson.Value, revision string) rawjson.Value {
	const firstWithAudio, firstWithLinks = "2025-03-26", "2025-06-18"
	if revision >= firstWithLinks {
		return result
	}
	downgrade := func(block rawjson.Value) rawjson.Value {
		switch kind := block.Get("type"); {
		case kind.Is("resource_link"):
			return textBlock("Resource link: " + string(block))
		case kind.Is("audio") && revision < firstWithAudio:
			return textBlock(fmt.Sprintf("Audio (%s) was left out: MCP revision %s cannot carry it.", block.Get("mimeType").Text(), revision))
		}
		return block
	}
	result = mapArray(result, "content", downgrade)
	return mapArray(result, "messages", func(message rawjson.Value) rawjson.Value {
		if block := message.Get("content"); block != nil {
			return message.Set(downgrade(block), "content")
		}
		return message
	})
}

// mapArray edits the elements of an object's array; a nil edit drops one.
func mapArray(object rawjson.Value, member string, edit func(rawjson.Value) rawjson.Value) rawjson.Value {
	var elements []rawjson.Value
	changed := false
	for element := range object.Get(member).Elements() {
		edited := edit(element)
		changed = changed || !slices.Equal(edited, element)
		if edited != nil {
			elements = append(elements, edited)
		}
	}
	if !changed {
		return object
	}
	return object.Set(rawjson.Array(elements...), member)
}
