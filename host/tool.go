package host

import (
	"encoding/json"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Tool is one of a list.
type Tool struct {
	// Name has its server's prefix, unless the client sees only that server.
	Name        string
	Description string
	InputSchema json.RawMessage
	// JSON is its whole definition.
	JSON json.RawMessage
}

// A Result is what a tool returned.
type Result struct {
	// Text joins its blocks of text, with a newline between them.
	Text string
	// IsError says that the tool reports a failure.
	IsError bool
	// Structured is its structuredContent; nil if it has none.
	Structured json.RawMessage
	// JSON is the whole result, with any images and resources.
	JSON json.RawMessage
}

func resultOf(result rawjson.Value) Result {
	var texts []string
	for block := range result.Get("content").Elements() {
		if block.Get("type").Is("text") {
			texts = append(texts, block.Get("text").Text())
		}
	}
	return Result{
		Text: strings.Join(texts, "\n"), IsError: result.Get("isError").IsTrue(),
		Structured: json.RawMessage(result.Get("structuredContent")), JSON: json.RawMessage(result),
	}
}
