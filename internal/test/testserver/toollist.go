package testserver

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

type tool struct {
	name, description string
	arguments         string // "name:type", separated by spaces
	run               func(*request, context.Context) (rawjson.Value, error)
}

// stockTools starts with echo, which any other name acts as.
func stockTools() []tool {
	const waitArguments = "file:string ms:integer progress_ms:integer"
	return []tool{
		{"echo", "Returns its arguments.", "", (*request).echo},
		{"info", "Describes the server's process and its client.", "", (*request).info},
		{"wait", "Waits for a file, or for some time.", waitArguments, (*request).wait},
		{"task", "Waits, as a task.", waitArguments, (*request).startTask},
		{"crash", "Exits without an answer.", "status:integer stderr:string", (*request).crash},
		{"big", "Returns a large result.", "bytes:integer escaped:boolean id_last:boolean unended:boolean", (*request).big},
		{"raw", "Returns the given result or error.", "result:object error:object line:string", (*request).raw},
		{"spawn", "Starts a helper process.", "helper:string", (*request).spawn},
		{"sample", "Asks the client's model.", "params:object", (*request).sample},
		{"elicit", "Asks the user.", "params:object", (*request).elicit},
		{"roots", "Asks for the client's roots.", "params:object", (*request).listRoots},
		{"log", "Sends a log message.", "level:string data:string stderr:string", (*request).log},
		{"notify", "Reports a change.", "add_tool:string list:string updated:string", (*request).notify},
	}
}

func stockToolNames() (names []string) {
	for _, t := range stockTools() {
		names = append(names, t.name)
	}
	return names
}

func toolNamed(name string) tool {
	stock := stockTools()
	t := stock[max(0, slices.IndexFunc(stock, func(t tool) bool { return t.name == name }))]
	t.name = name
	return t
}

func initialTools(opts *options) []string {
	names := slices.Clone(opts.tools)
	for i := range opts.generate {
		names = append(names, "tool_"+strconv.Itoa(i))
	}
	return names
}

// toolNames may be read without the lock, since the list is only appended to.
func (s *server) toolNames() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools
}

func (r *request) toolEntries() (entries []rawjson.Value) {
	for _, name := range r.toolNames() {
		entry := toolNamed(name).entry()
		if name == "task" && !r.modern {
			entry = entry.Set(rawjson.String("optional"), "execution", "taskSupport")
		}
		if slices.Contains(r.opts.readOnly, name) {
			entry = entry.Set(rawjson.Value("true"), "annotations", "readOnlyHint")
		}
		if r.opts.outputSchema != "" {
			entry = entry.With("outputSchema", rawjson.Value(r.opts.outputSchema))
		}
		entries = append(entries, entry)
	}
	if r.opts.malformed {
		entries = append(entries,
			rawjson.Value(`null`),
			rawjson.Value(`{"inputSchema":{"type":"object"}}`),
			rawjson.Value(`{"name":7,"inputSchema":{"type":"object"}}`),
			rawjson.Value(`{"name":"schema_missing"}`),
			rawjson.Value(`{"name":"schema_null","inputSchema":null}`),
			rawjson.Value(`{"name":"schema_untyped","inputSchema":{"properties":{}}}`),
			rawjson.Value(`{"name":"schema_array","inputSchema":{"type":"array"}}`))
	}
	return entries
}

func (t tool) entry() rawjson.Value {
	schema := rawjson.Value(`{"type":"object"}`)
	for argument := range strings.FieldsSeq(t.arguments) {
		name, kind, _ := strings.Cut(argument, ":")
		schema = schema.Set(rawjson.String(kind), "properties", name, "type")
	}
	return rawjson.Object("name", rawjson.String(t.name)).
		With("description", rawjson.String(t.description)).
		With("inputSchema", schema)
}

func (r *request) callTool(ctx context.Context) (rawjson.Value, error) {
	name := r.Params.Get("name").Text()
	if !slices.Contains(r.toolNames(), name) && (!r.opts.malformed || !strings.HasPrefix(name, "schema_")) {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "unknown tool %q", name)
	}
	return toolNamed(name).run(r, ctx)
}

func textBlock(text string) rawjson.Value {
	return rawjson.Value(`{"type":"text"}`).With("text", rawjson.String(text))
}

func textResult(text string) rawjson.Value {
	return rawjson.Object("content", rawjson.Array(textBlock(text)))
}

func objectResult(object rawjson.Value) rawjson.Value {
	return textResult(string(object)).With("structuredContent", object)
}
