package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestSandboxExplainsARefusedPortOnWhichTheMachineListens(t *testing.T) {
	c := newCell(t)
	host := c.open("--sandbox")
	// A server may wait for a part of its own to listen, which is no refusal of ours.
	const unused = "127.0.0.1:1"
	wantRefused(t, host, "tcp", unused)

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
