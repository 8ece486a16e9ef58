// Package translate edits messages between revisions of MCP. Its functions are
// pure, and return what needs no edit as it came.
package translate

import (
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Request fits a client's request to the server's era.
func Request(msg jsonrpc.Message, client mcp.Client, modernServer bool) jsonrpc.Message {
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

// Result fits a sound result to a client of an older revision, or of the other era.
func Result(result rawjson.Value, method, from, to string, serverInfo rawjson.Value) rawjson.Value {
	switch {
	case to == mcp.Modern && from != mcp.Modern:
		return ModernResult(result, method, serverInfo)
	case from == mcp.Modern && to != mcp.Modern:
		result = legacyResult(result)
	}
	return downgradeContent(result, to)
}

// ModernResult adds the members that the modern revision requires and result lacks.
func ModernResult(result rawjson.Value, method string, serverInfo rawjson.Value) rawjson.Value {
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

// Error replaces the codes that the modern revision forbids. It also keeps a
// server from passing its error off as a stopping host's, and so being sent the call twice.
func Error(msg jsonrpc.Message, toModern bool) jsonrpc.Message {
	if mcp.NotRun(msg) {
		msg = jsonrpc.Split(msg.Raw.Set(rawjson.Value("false"), "error", "data", mcp.DataNotRun))
	}
	switch code := jsonrpc.Code(msg.Err()); {
	case toModern && code == mcp.CodeResourceNotFound:
		return jsonrpc.Split(msg.Raw.Set(rawjson.Int(jsonrpc.CodeInvalidParams), "error", "code"))
	case toModern && code == mcp.CodeURLElicitation:
		return jsonrpc.Split(msg.Raw.Set(rawjson.Int(jsonrpc.CodeInternalError), "error", "code"))
	}
	return msg
}

// URLsRequired turns a legacy server's error that asks for visits to URLs into a
// modern result. It returns nil for any other answer.
func URLsRequired(answer jsonrpc.Message, state string) rawjson.Value {
	var requests rawjson.Value
	for n, params := range slices.Collect(answer.Error.Get("data", "elicitations").Elements()) {
		requests = requests.With(fmt.Sprint("url-", n+1), InputRequest(mcp.Elicit, params))
	}
	if requests == nil || jsonrpc.Code(answer.Err()) != mcp.CodeURLElicitation {
		return nil
	}
	return InputRequired(requests, state)
}

// InputRequired is the result that asks a modern client for input.
func InputRequired(requests rawjson.Value, state string) rawjson.Value {
	return rawjson.Object("resultType", rawjson.String(mcp.InputRequired)).With("inputRequests", requests).With("requestState", rawjson.String(state))
}

// InputRequest turns a legacy server's request into one of a modern result's. It
// always has params: the schema lets roots/list go without, but the Go SDK's client does not.
func InputRequest(method string, params rawjson.Value) rawjson.Value {
	if !params.IsObject() {
		params = rawjson.Value("{}")
	}
	return rawjson.Object("method", rawjson.String(method)).With("params", params.Delete("elicitationId"))
}

// Question is the reverse of [InputRequest].
func Question(key string, input rawjson.Value) jsonrpc.Message {
	params := input.Get("params")
	if params.Get("mode").Is("url") && params.Get("elicitationId") == nil {
		params = params.With("elicitationId", rawjson.String(key))
	}
	return jsonrpc.Request(rawjson.Int(0), input.Get("method").Text(), params)
}

// NoteFailure adds a note to an answer that is an error, or a tool's failure.
func NoteFailure(answer rawjson.Value, note string) rawjson.Value {
	if failure := answer.Get("error"); failure.IsObject() {
		return answer.Set(rawjson.String(failure.Get("message").Text()+"\n"+note), "error", "message")
	}
	return answer.Set(rawjson.Array(append(slices.Collect(answer.Get("result", "content").Elements()), textBlock(note))...), "result", "content")
}

func textBlock(text string) rawjson.Value {
	return rawjson.Object("type", rawjson.String("text")).With("text", rawjson.String(text))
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
	return result.Map("content", downgrade).Map("messages", func(message rawjson.Value) rawjson.Value {
		if block := message.Get("content"); block != nil {
			return message.Set(downgrade(block), "content")
		}
		return message
	})
}
