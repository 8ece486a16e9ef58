//go:build amd64 || arm64

package sandbox

import (
	"context"
	"fmt"
	"net"
	"os/exec"

	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/remote/egress"
)

// openNetwork listens in the new network. A socket stays in the one where it was
// made, while the threads that accept from it dial in the machine's.
func openNetwork(ctx context.Context, proxy *egress.Proxy, cmd *exec.Cmd) error {
	if err := confine.RaiseLoopback(); err != nil {
		return fmt.Errorf("raising the loopback: %w", err)
	}
	for _, port := range proxy.Rules.Loopback() {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(port))
		if err == nil {
			go proxy.Forward(ctx, listener)
		} else if port.Addr().Is4() { // IPv6 may be turned off.
			return fmt.Errorf("forwarding a port: %w", err)
		}
	}
	watchPorts(ctx, proxy.Denied)
	_, err := openProxy(ctx, proxy, cmd)
	return err
}
