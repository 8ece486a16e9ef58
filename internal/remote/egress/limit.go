package egress

import (
	"net"
	"sync"
)

// maxConnections is how many one listener serves at a time. More wait.
const maxConnections = 1024

// A limitedListener is like that of x/net, but its connections can be half closed.
type limitedListener struct {
	*net.TCPListener
	slots chan struct{}
}

func limit(listener net.Listener) net.Listener {
	return limitedListener{listener.(*net.TCPListener), make(chan struct{}, maxConnections)}
}

func (l limitedListener) Accept() (net.Conn, error) {
	l.slots <- struct{}{}
	release := sync.OnceFunc(func() { <-l.slots })
	conn, err := l.AcceptTCP()
	if err != nil {
		release()
		return nil, err
	}
	return limitedConn{conn, release}, nil
}

type limitedConn struct {
	*net.TCPConn
	release func()
}

func (c limitedConn) Close() error {
	c.release()
	return c.TCPConn.Close()
}
