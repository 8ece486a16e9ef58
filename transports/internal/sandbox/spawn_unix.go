//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/remote/egress"
)

// openProxy listens in the calling thread's network, and tells cmd where.
func openProxy(ctx context.Context, proxy *egress.Proxy, cmd *exec.Cmd) (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("opening the proxy: %w", err)
	}
	go proxy.Serve(ctx, listener)
	cmd.Env = withProxy(cmd.Env, listener.Addr().String())
	return listener.Addr().(*net.TCPAddr), nil
}

// writeDecoy makes a file that no profile allows, for a canary to try.
func (b *Box) writeDecoy() (string, error) {
	decoy, err := os.CreateTemp(b.runDir, "decoy")
	if err != nil {
		return "", err
	}
	return decoy.Name(), decoy.Close()
}

// errCanary is a rule that did not hold when it was tried.
func errCanary(what string) error {
	return fmt.Errorf("its rules do not hold on this machine, where a canary could %s; the server was not started", what)
}

// withProxy leaves the sandbox's own loopback to the server, whose parts may talk there.
func withProxy(env environ.Env, address string) environ.Env {
	for name := range strings.FieldsSeq(proxyVariables) {
		env = env.With(name, "http://"+address)
	}
	for name := range strings.FieldsSeq(noProxyVariables) {
		env = env.With(name, "localhost,127.0.0.1,::1,[::1]")
	}
	return env
}
