package gateway

import (
	"fmt"
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// identify returns the client as this request presents it. The first to do so
// binds the session to its servers, and so does any initialize: a client may
// fall back on that after server/discover.
func (s *Session) identify(r *request, meta rawjson.Value) (mcp.Client, error) {
	hello, revision := s.currentHello(), meta.Get(mcp.MetaRevision)
	legacy := mcp.IsLegacy(hello.Revision)
	switch {
	case s.Stateless, revision != nil && (!legacy || revision.Is(mcp.Modern)), r.Method == mcp.Discover && !legacy:
	case r.Method == mcp.Initialize:
		client := legacyClient(r.Params)
		s.greet(client)
		return client, nil
	case legacy || r.Method == mcp.Ping:
		return hello, nil
	}

	client, err := mcp.ModernClient(meta)
	if err == nil && hello.Revision == "" {
		hello = mcp.Client{Revision: mcp.Modern, Capabilities: rawjson.Value("{}")}
		if !s.Stateless {
			hello.Info, hello.Capabilities = client.Info.Clone(), client.Capabilities.Clone()
		}
		s.greet(hello)
	}
	return client, err
}

func legacyClient(params rawjson.Value) mcp.Client {
	client := mcp.Client{Revision: params.Get("protocolVersion").Text(), Info: params.Get("clientInfo"), Capabilities: params.Get("capabilities")}
	if !mcp.IsLegacy(client.Revision) {
		client.Revision = mcp.LatestLegacy
	}
	if !client.Capabilities.IsObject() {
		client.Capabilities = rawjson.Value("{}")
	}
	return client
}

// greet records the client and binds it. Of two stateless requests that come
// first together, neither goes on before that is done.
func (s *Session) greet(hello mcp.Client) {
	s.binding.Lock()
	defer s.binding.Unlock()
	s.bindAs(hello)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hello = hello
}

// introduce answers initialize and server/discover. One server is presented as
// itself, for which it is started if the catalogue does not have it.
func (s *Session) introduce(r *request) {
	v := s.currentView()
	bindings := v.bindings
	if s.Server == "" {
		s.present(r, v.table.identity)
		return
	}
	if len(bindings) == 0 {
		r.fail(fmt.Errorf("%w: %q", ErrUnknownServer, s.Server))
		return
	}
	sh := bindings[0].share.Load()
	f := sh.fill()
	inlineIf(f == nil, func() {
		if err := sh.awaitFill(s.life, f, false); err != nil {
			r.fail(err)
			return
		}
		s.present(r, sh.currentEntry())
	})
}

// inlineIf keeps answers in order, and cheap, when there is nothing to wait for.
func inlineIf(ready bool, work func()) {
	if ready {
		work()
	} else {
		go work()
	}
}

func (s *Session) present(r *request, entry *catalog.Entry) {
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
	if entry.IsModern() != r.client.IsModern() {
		capabilities = withoutTasks(capabilities)
		identity = rawjson.Object("instructions", identity.Get("instructions"))
		if !r.client.IsModern() {
			identity = identity.With("serverInfo", s.serverInfo())
		}
	}
	identity = identity.Set(capabilities, "capabilities")
	if r.client.IsModern() {
		r.reply(identity.Set(rawjson.Strings(mcp.Revisions()), "supportedVersions"))
		return
	}

	revision := min(r.client.Revision, entry.Revision)
	if !mcp.IsLegacy(revision) {
		revision = r.client.Revision
	}
	r.reply(identity.Set(rawjson.String(revision), "protocolVersion"))
}

// withoutTasks removes the one feature that the two eras do too differently to bridge.
func withoutTasks(capabilities rawjson.Value) rawjson.Value {
	return capabilities.Delete("tasks").Delete("extensions", mcp.TasksExtension)
}

// combinedIdentity offers everything, since any server may yet turn out to.
func combinedIdentity(origins []origin) *catalog.Entry {
	identity := rawjson.Object("serverInfo", mcp.OwnInfo()).With("capabilities", rawjson.Value(`{"tools":{},"prompts":{},`+
		`"resources":{"subscribe":true},"completions":{},"logging":{},"tasks":{"cancel":{},"requests":{"tools":{"call":{}}}}}`))
	var sections []string
	for _, o := range origins {
		if text := o.entry.Instructions(); text != "" {
			sections = append(sections, fmt.Sprintf("# Server %q\n\n%s", o.server.Tools.Prefix, text))
		}
	}
	if len(sections) > 0 {
		identity = identity.With("instructions", rawjson.String(strings.Join(sections, "\n\n")))
	}
	return &catalog.Entry{Revision: mcp.LatestLegacy, Identity: identity}
}

// serverInfo returns the name and version that the client knows us by.
func (s *Session) serverInfo() rawjson.Value {
	bindings := s.view.Load().bindings
	if s.Server == "" || len(bindings) == 0 {
		return mcp.OwnInfo()
	}
	if entry := bindings[0].share.Load().currentEntry(); entry != nil && entry.ServerInfo().IsObject() {
		return entry.ServerInfo()
	}
	return mcp.OwnInfo().Set(rawjson.String(s.Server), "name")
}
