package routing

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Subject is the tool, prompt or resource that a request is about.
type Subject struct {
	// List is empty if the request has no subject.
	List mcp.List
	Name rawjson.Value
	// path is where in the params the name belongs.
	path string
}

// SubjectOf reads a request's subject.
func SubjectOf(msg jsonrpc.Message) Subject {
	switch msg.Method {
	case mcp.CallTool:
		return Subject{mcp.Tools, msg.Params.Get("name"), "name"}
	case mcp.GetPrompt:
		return Subject{mcp.Prompts, msg.Params.Get("name"), "name"}
	case mcp.ReadResource, mcp.Subscribe, mcp.Unsubscribe:
		return Subject{mcp.Resources, msg.Params.Get("uri"), "uri"}
	case mcp.Complete:
		ref := msg.Params.Get("ref")
		if ref.Get("type").Is("ref/prompt") {
			return Subject{mcp.Prompts, ref.Get("name"), "ref.name"}
		}
		return Subject{mcp.Resources, ref.Get("uri"), "ref.uri"}
	}
	return Subject{}
}

// Prefixed reports whether the combined list puts the server's prefix on the name.
func (s Subject) Prefixed() bool { return s.List == mcp.Tools || s.List == mcp.Prompts }

// A Hint is what a client's earlier requests say about where its next belongs.
type Hint struct {
	// Linked is the label of the server that linked to the resource, and App that
	// of the App that was last used.
	Linked, App string
}

// Route finds a subject's server, or returns the error for a client of that era.
func (t *Table) Route(subject Subject, hint Hint, modern bool) (Route, error) {
	name := subject.Name.Text()
	if !subject.Name.IsString() {
		return Route{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params.%s must be a string", subject.path)
	}
	if subject.List == mcp.Resources {
		if source := slices.IndexFunc(t.sources, func(s Source) bool { return s.Server.Label == hint.Linked }); source >= 0 && hint.Linked != "" {
			return Route{Source: source, Name: name}, nil
		}
		if source, ok := t.FindResource(name); ok {
			return Route{Source: source, Name: name}, nil
		}
		missing := &jsonrpc.Error{Code: mcp.CodeResourceNotFound, Message: "Resource not found", Data: rawjson.Object("uri", subject.Name)}
		if modern {
			missing.Code = jsonrpc.CodeInvalidParams
		}
		return Route{}, missing
	}
	route, ok := t.Find(subject.List, name)
	if !ok && subject.List == mcp.Tools {
		route, ok = t.findAppTool(name, hint.App)
	}
	switch noun := strings.TrimSuffix(string(subject.List), "s"); {
	case !ok:
		return route, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Unknown %s: %.200s", noun, name)
	case route.Withheld != nil:
		return route, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the %s %q is withheld: %v", noun, name, route.Withheld)
	}
	return route, nil
}

// Rename returns a request with the server's own name for its subject.
func (r Route) Rename(msg jsonrpc.Message) jsonrpc.Message {
	if subject := SubjectOf(msg); subject.Prefixed() && !subject.Name.Is(r.Name) {
		return jsonrpc.Split(msg.Raw.AppendReplaced(nil, subject.Name, rawjson.String(r.Name)))
	}
	return msg
}
