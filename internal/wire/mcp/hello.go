package mcp

import (
	"github.com/mcpherd/mcpherd/internal/base/version"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// OwnInfo returns mcpherd's name and version, as a clientInfo or a serverInfo.
func OwnInfo() rawjson.Value {
	return rawjson.Object("name", rawjson.String("mcpherd")).With("version", rawjson.String(version.String()))
}

// InitializeParams returns the params with which the client opens a legacy session.
func (c Client) InitializeParams() rawjson.Value {
	return rawjson.Object("protocolVersion", rawjson.String(c.Revision)).With("capabilities", c.Capabilities).With("clientInfo", c.Info)
}

// LegacyClient reads a client from the params of initialize. One that names no
// revision of ours gets the latest.
func LegacyClient(params rawjson.Value) Client {
	client := Client{Revision: params.Get("protocolVersion").Text(), Info: params.Get("clientInfo"), Capabilities: params.Get("capabilities")}
	if !IsLegacy(client.Revision) {
		client.Revision = LatestLegacy
	}
	if !client.Capabilities.IsObject() {
		client.Capabilities = rawjson.Value("{}")
	}
	return client
}
