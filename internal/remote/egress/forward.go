package egress

import (
	"context"
	"io"
	"net"
	"sync"
)

// Forward joins each connection to the listener, which is in the sandbox's network,
// with the same address in the machine's, until ctx ends.
func (p *Proxy) Forward(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	t := target{address.Addr().Unmap().String(), address.Port()}
	r := route{target: t}
	r.addresses = append(r.addresses, address.Addr())
	// A client takes the first address of localhost that accepts, and here both do.
	for _, other := range p.Rules.Loopback() {
		if p.Rules.lists(target{localhost, t.port}) && other.Port() == t.port && other != address {
			r.addresses = append(r.addresses, other.Addr())
		}
	}
	for listener := limit(listener); ; {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			if remote, err := p.dialDirect(ctx, r); err == nil {
				defer remote.Close()
				join(ctx, client, remote)
			}
		}()
	}
}

// join copies both ways until both have ended, or ctx has.
func join(ctx context.Context, a, b net.Conn) {
	hangUp := func() { _, _ = a.Close(), b.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			hangUp()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pass(a, b) })
	pass(b, a)
	back.Wait()
}
