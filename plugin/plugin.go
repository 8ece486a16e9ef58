// Package plugin runs a [shared.Transport] as a HashiCorp go-plugin process.
//
// Plugins in other languages are written from proto/transport.proto and
// docs/transports.md. Package plugintest checks a plugin in any language.
package plugin

import (
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/shared"
)

// Serve runs the transport as a plugin, and is all that a plugin's main
// function has to do. It never returns.
//
// When the host is done, or dead, or the plugin gets TERM, INT or HUP, Serve
// closes the connection, kills whatever remains in the plugin's process group,
// and exits. The transport must leave os.Stdin alone: it is the lifeline.
func Serve(transport shared.Transport) { pluginrpc.Serve(transport) }
