package remote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"

	"golang.org/x/net/http/httpproxy"
)

// proxyFromEnvironment is that of net/http, with ALL_PROXY as curl reads it.
func proxyFromEnvironment() func(*http.Request) (*url.URL, error) {
	config, all := httpproxy.FromEnvironment(), cmp.Or(os.Getenv("all_proxy"), os.Getenv("ALL_PROXY"))
	config.HTTPProxy, config.HTTPSProxy = cmp.Or(config.HTTPProxy, all), cmp.Or(config.HTTPSProxy, all)
	proxyFor := config.ProxyFunc()
	return func(req *http.Request) (*url.URL, error) {
		proxy, err := proxyFor(req.URL)
		if proxy == nil || IsLoopback(req.URL) {
			return nil, err
		}
		switch proxy.Scheme {
		case "http", "https", "socks5", "socks5h":
			return proxy, nil
		case "socks": // GNOME writes this.
			return &url.URL{Scheme: "socks5", User: proxy.User, Host: proxy.Host}, nil
		}
		return nil, fmt.Errorf("the proxy %s is of the kind %s; only http, https and socks5 are spoken", proxy.Host, proxy.Scheme)
	}
}

// dial asks no name server about a name under .localhost (RFC 6761).
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, err := net.SplitHostPort(address); err == nil && isLocalName(host) {
		address = net.JoinHostPort("localhost", port)
	}
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
}
