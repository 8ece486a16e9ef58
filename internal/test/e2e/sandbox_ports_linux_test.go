package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// holdClosedPort returns an address at which nobody else can listen, and we do not.
func (c *cell) holdClosedPort() string {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	c.must(err)
	c.t.Cleanup(func() { _ = unix.Close(socket) })
	c.must(unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(socket)
	c.must(err)
	return fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
}

func TestSandboxExplainsARefusedPortOnWhichTheMachineListens(t *testing.T) {
	c := newCell(t)
	host := c.open("--sandbox")
	// A server may wait for a part of its own to listen, which is no refusal of ours.
	wantRefused(t, host, "tcp", c.holdClosedPort())
	// Allowing localhost would not lead there, nor to the canary's port.
	wantRefused(t, host, "tcp", c.listen("tcp", "127.0.0.2:0"))

	addresses := []string{c.listen("tcp", "127.0.0.1:0")}
	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil {
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	for _, address := range addresses {
		wantRefused(t, host, "tcp", address)
		_, port, _ := net.SplitHostPort(address)
		testkit.Eventually(t, "the log explains "+address, func() bool {
			return strings.Contains(host.Stderr(), `to allow it, add network = ["localhost:`+port+`"]`)
		})
	}
	wantEqual(t, "refusals in the log", strings.Count(host.Stderr(), "the sandbox refused"), len(addresses))
}
