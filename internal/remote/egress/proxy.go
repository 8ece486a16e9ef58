package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"time"
)

const (
	maxHeader   = 64 << 10
	dialTimeout = 30 * time.Second
	// minAttempt is the least time that one address of several gets.
	minAttempt = 2 * time.Second
)

// A Proxy connects a sandbox to what its rules allow.
type Proxy struct {
	Rules Rules
	// Denied is told of a refusal before the client is.
	Denied func(explanation string)
	// Upstream returns the user's own proxy for a URL, or nil.
	Upstream func(*url.URL) (*url.URL, error)
	// Resolve and Dial are as those of [net.Resolver.LookupNetIP] and [net.Dialer].
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// A denial is a target that the rules refuse.
type denial struct{ error }

// Unlisted explains the refusal of a HOST:PORT that no rule names.
func Unlisted(address string) string {
	return fmt.Sprintf("the sandbox refused %s; to allow it, add network = [%[1]q]", address)
}

// A route is the way to an allowed target.
type route struct {
	target
	// addresses have been checked. The name is not resolved a second time.
	addresses []netip.Addr
	upstream  *url.URL
}

// Serve is an HTTP proxy until ctx ends, which also closes its connections.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		Handler: http.HandlerFunc(p.handle), ErrorLog: log.New(io.Discard, "", 0), MaxHeaderBytes: maxHeader,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(limit(listener))
}

func (p *Proxy) handle(w http.ResponseWriter, req *http.Request) {
	t, err := parseTarget(req.URL.Host)
	scheme := req.URL.Scheme
	if req.Method == http.MethodConnect {
		scheme = "https"
	}
	if t.port == 0 {
		t.port = map[string]uint16{"http": 80, "https": 443}[scheme]
	}
	if err != nil || !t.isValid() || t.port == 0 {
		http.Error(w, "mcpherd: this is a proxy, and the request names no host", http.StatusBadRequest)
		return
	}
	r, err := p.route(req.Context(), scheme, t)
	if _, denied := errors.AsType[denial](err); denied {
		p.Denied(err.Error())
		http.Error(w, "mcpherd: "+err.Error(), http.StatusForbidden)
		return
	}
	switch {
	case err != nil:
		unreachable(w, req, err)
	case req.Method == http.MethodConnect:
		p.tunnel(w, req, r)
	default:
		p.relay(w, req, r)
	}
}

func unreachable(w http.ResponseWriter, _ *http.Request, err error) {
	http.Error(w, "mcpherd: "+err.Error(), http.StatusBadGateway)
}

// route asks no name server about a name that is not allowed, as that would carry data out.
func (p *Proxy) route(ctx context.Context, scheme string, t target) (r route, err error) {
	if !p.Rules.allow(t) {
		return r, denial{errors.New(Unlisted(t.String()))}
	}
	r.target = t
	if r.upstream, err = p.Upstream(&url.URL{Scheme: scheme, Host: t.String()}); err != nil {
		return r, err
	}
	if address, ok := t.address(); ok {
		r.addresses = []netip.Addr{address}
		return r, nil
	}
	found, err := p.Resolve(ctx, "ip", t.host)
	if err != nil && r.upstream != nil {
		return r, nil // Behind a proxy, only that may know the name.
	} else if err != nil {
		return r, err
	}
	for _, address := range found {
		// The user's proxy chooses for itself, so there every address must pass.
		if address = address.Unmap().WithZone(""); p.Rules.allowAddress(t, address) {
			r.addresses = append(r.addresses, address)
		} else {
			err = denial{fmt.Errorf("the sandbox refused %s, which leads to the local address %s; to allow it, add network = [%q]", t, address, target{address.String(), t.port})}
		}
	}
	if len(r.addresses) > 0 && r.upstream == nil {
		err = nil
	}
	return r, err
}

func (p *Proxy) dialDirect(ctx context.Context, r route) (conn net.Conn, err error) {
	err = fmt.Errorf("%s has no address", r.host)
	for _, address := range r.addresses {
		attempt, cancel := context.WithTimeout(ctx, max(minAttempt, dialTimeout/time.Duration(len(r.addresses))))
		conn, err = p.Dial(attempt, "tcp", netip.AddrPortFrom(address, r.port).String())
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

// relay passes on a request for a URL, as plain HTTP comes to a proxy.
func (p *Proxy) relay(w http.ResponseWriter, req *http.Request, r route) {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true, Proxy: http.ProxyURL(r.upstream), DialContext: p.Dial}
	if r.upstream == nil {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dialDirect(ctx, r) }
	}
	(&httputil.ReverseProxy{
		Rewrite:   func(pr *httputil.ProxyRequest) { pr.Out.URL.RawQuery = pr.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorHandler: unreachable,
	}).ServeHTTP(w, req)
}

func (p *Proxy) tunnel(w http.ResponseWriter, req *http.Request, r route) {
	dial := p.dialDirect
	if r.upstream != nil {
		dial = p.dialUpstream
	}
	remote, err := dial(req.Context(), r)
	if err != nil {
		unreachable(w, req, err)
		return
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, replyErr := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	if _, err := remote.Write(early); err == nil && replyErr == nil {
		join(req.Context(), client, remote)
	}
}
