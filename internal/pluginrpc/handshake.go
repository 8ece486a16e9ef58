// Package pluginrpc is both ends of the plugin protocol: [Serve] in a plugin,
// and [Client] in the host. The protocol is plugin/proto/transport.proto, over
// HashiCorp's go-plugin.
package pluginrpc

import (
	"context"
	"os"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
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
