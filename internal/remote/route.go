package remote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// proxyFromEnvironment is that of net/http, with ALL_PROXY as curl reads it.
func proxyFromEnvironment() func(*http.Request) (*url.URL, error) {
	proxyFor := ProxyOf(os.Getenv)
	return func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
}

// ProxyOf returns a function that chooses a URL's proxy, or nil, by these variables.
func ProxyOf(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(getenv(strings.ToLower(name)), getenv(name)) }
	all := either("ALL_PROXY")
	config := httpproxy.Config{
		HTTPProxy: cmp.Or(either("HTTP_PROXY"), all), HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), all),
		NoProxy: either("NO_PROXY"), CGI: getenv("REQUEST_METHOD") != "",
	}
	proxyFor := config.ProxyFunc()
	return func(address *url.URL) (*url.URL, error) {
		proxy, err := proxyFor(address)
		if proxy == nil || IsLoopback(address) {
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
