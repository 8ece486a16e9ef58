package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// dialUpstream opens a tunnel through the user's proxy. Its errors go to the
// server, so they leave out that proxy's password.
func (p *Proxy) dialUpstream(ctx context.Context, r route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	via := r.upstream
	if via.Scheme != "http" && via.Scheme != "https" {
		socks, err := proxy.FromURL(via, dialer(p.Dial))
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", r.String())
	}
	conn, err := p.Dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), via.Scheme)))
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname()})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := connect(conn, via.User, r.target); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the proxy %s: %w", via.Host, err)
	}
	return conn, nil
}

func connect(conn net.Conn, user *url.Userinfo, t target) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeader)}), req) //nolint:bodyclose // The body is the tunnel.
	if err == nil && resp.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return err
}

// byteByByte keeps a buffer from taking what follows a response's head.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(p []byte) (int, error) { return b.Reader.Read(p[:min(1, len(p))]) }

// A dialer is [Proxy.Dial] as x/net wants it.
type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d(context.Background(), network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}
