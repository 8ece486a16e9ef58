package testserver

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const codeResourceNotFound = -32002 // before the modern era

// page returns the part of a list that the cursor, an offset, asks for.
func (r *request) page(key string, entries []rawjson.Value) (rawjson.Value, error) {
	start := 0
	if cursor := r.Params.Get("cursor").Text(); cursor != "" {
		var err error
		if start, err = strconv.Atoi(cursor); err != nil || start < 0 {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "invalid cursor %q", cursor)
		}
	}
	size := r.opts.page
	if size <= 0 {
		size = max(len(entries), 1)
	}
	end := start + size

	var next rawjson.Value
	switch {
	case end < len(entries) || r.opts.paging == "endless":
		next = rawjson.String(strconv.Itoa(end))
	case r.opts.paging == "loop":
		next = rawjson.String("0")
	case r.opts.paging == "empty":
		next = rawjson.String("")
	}
	entries = entries[min(start, len(entries)):min(end, len(entries))]
	return rawjson.Object(key, rawjson.Array(entries...)).With("nextCursor", next), nil
}

// namedEntries lists resources or templates, which are named after their URIs.
func namedEntries(key string, uris []string) (entries []rawjson.Value) {
	for _, uri := range uris {
		entries = append(entries, rawjson.Object(key, rawjson.String(uri)).With("name", rawjson.String(uri)))
	}
	return entries
}

func (s *server) promptEntries() (entries []rawjson.Value) {
	for _, name := range s.opts.prompts {
		entries = append(entries, rawjson.Object("name", rawjson.String(name)).
			With("arguments", rawjson.Value(`[{"name":"name"}]`)))
	}
	return entries
}

func (r *request) getPrompt() (rawjson.Value, error) {
	name := r.Params.Get("name").Text()
	if !slices.Contains(r.opts.prompts, name) {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "unknown prompt %q", name)
	}
	text := "Hello, " + orDefault(r.argument("name"), `"world"`).Text() + ", from " + r.opts.name
	message := rawjson.Object("role", rawjson.String("user")).With("content", textBlock(text))
	return rawjson.Object("messages", rawjson.Array(message)), nil
}

func (r *request) readResource() (rawjson.Value, error) {
	uri := r.Params.Get("uri").Text()
	fits := func(template string) bool {
		prefix, _, _ := strings.Cut(template, "{")
		return strings.HasPrefix(uri, prefix)
	}
	if !slices.Contains(r.opts.resources, uri) && !slices.ContainsFunc(r.opts.templates, fits) {
		err := &jsonrpc.Error{Code: codeResourceNotFound, Message: "resource not found", Data: rawjson.Object("uri", rawjson.String(uri))}
		if r.modern {
			err.Code = jsonrpc.CodeInvalidParams
		}
		return nil, err
	}
	contents := rawjson.Object("uri", rawjson.String(uri)).With("text", rawjson.String(uri+" from "+r.opts.name))
	return rawjson.Object("contents", rawjson.Array(contents)), nil
}

// complete appends the server's name, so that a test sees who was asked.
func (r *request) complete() rawjson.Value {
	value := rawjson.String(r.Params.Get("argument", "value").Text() + r.opts.name)
	return rawjson.Object("completion", rawjson.Object("values", rawjson.Array(value)))
}
