package gateway

import (
	"fmt"

	"github.com/mcpherd/mcpherd/host/internal/translate"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// identify returns the client as a request presents it. The first to do so
// binds the session to its servers, and so does any initialize: a client may
// fall back on that after server/discover.
func (s *Session) identify(msg jsonrpc.Message) (mcp.Client, error) {
	hello, meta := s.Hello(), msg.Params.Get(mcp.Meta)
	legacy, revision := mcp.IsLegacy(hello.Revision), meta.Get(mcp.MetaRevision)
	switch {
	case s.client.Stateless, revision != nil && (!legacy || revision.Is(mcp.Modern)), msg.Method == mcp.Discover && !legacy:
	case msg.Method == mcp.Initialize:
		client := mcp.LegacyClient(msg.Params)
		s.greet(client)
		return client, nil
	case legacy || msg.Method == mcp.Ping:
		return hello, nil
	}

	client, err := mcp.ModernClient(meta)
	if err == nil && hello.Revision == "" {
		if hello = statelessHello(); s.client.Stateless {
			hello.Capabilities = mcp.StartExtensions(msg.Params)
		} else {
			hello.Info, hello.Capabilities = client.Info.Clone(), client.Capabilities.Clone()
		}
		s.greet(hello)
	}
	return client, err
}

func statelessHello() mcp.Client {
	return mcp.Client{Revision: mcp.Modern, Capabilities: rawjson.Value("{}")}
}

// introduce answers initialize and server/discover. One server is presented as
// itself, for which it is started if the catalogue does not have it.
func (s *Session) introduce(r *request) {
	if s.client.Server == "" {
		r.reply(translate.Identity(s.currentView().table.Identity(r.hello), r.hello, mcp.OwnInfo()))
		return
	}
	s.whenKnown(r, "", func(v *view) {
		if len(v.handles) == 0 || v.table.Sources()[0].Entry == nil {
			r.fail(fmt.Errorf("%w: %q", ErrUnknownServer, s.client.Server))
		} else {
			r.reply(translate.Identity(v.table.Sources()[0].Entry, r.hello, s.serverInfo()))
		}
	})
}

// serverInfo returns the name and version that the client knows us by.
func (s *Session) serverInfo() rawjson.Value {
	handles := s.view.Load().handles
	if s.client.Server == "" || len(handles) == 0 {
		return mcp.OwnInfo()
	}
	if entry := handles[0].Backend().Entry(); entry != nil && entry.ServerInfo().IsObject() {
		return entry.ServerInfo()
	}
	return mcp.OwnInfo().Set(rawjson.String(s.client.Server), "name")
}
