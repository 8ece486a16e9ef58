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
