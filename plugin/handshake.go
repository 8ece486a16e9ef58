// Package plugin runs a [shared.Transport] as a HashiCorp go-plugin process.
//
// The author of a transport needs one function, [Serve]. The host uses the
// other side, [Client]. Plugins in other languages are written from
// proto/transport.proto and docs/transports.md. Package plugintest checks a
// plugin in any language.
package plugin

import (
	"context"
	"os"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/mcpherd/mcpherd/plugin/internal/pb"
)

// ProtocolVersion is the version of the plugin protocol.
const ProtocolVersion = 1

const (
	cookieVariable = "MCPHERD_PLUGIN"
	cookieValue    = "transport"
	pluginName     = "transport"
)

// IsPlugin reports whether a host started this process as a plugin.
func IsPlugin() bool { return os.Getenv(cookieVariable) == cookieValue }

func handshake() goplugin.HandshakeConfig {
	return goplugin.HandshakeConfig{ProtocolVersion: ProtocolVersion, MagicCookieKey: cookieVariable, MagicCookieValue: cookieValue}
}

// grpcPlugin is the service as go-plugin wants it. server is nil in the host.
type grpcPlugin struct {
	goplugin.NetRPCUnsupportedPlugin
	server pb.TransportServer
}

func (p *grpcPlugin) GRPCServer(_ *goplugin.GRPCBroker, s *grpc.Server) error {
	pb.RegisterTransportServer(s, p.server)
	return nil
}

func (p *grpcPlugin) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, c *grpc.ClientConn) (any, error) {
	return pb.NewTransportClient(c), nil
}
