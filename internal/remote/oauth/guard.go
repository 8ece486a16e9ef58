package oauth

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
)

const (
	requestTimeout = 30 * time.Second
	maxRedirects   = 5
)

// A guard checks every request of ours, including those that follow a redirect.
type guard struct{ client *Client }

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	server := g.client.server
	if _, err := g.client.checkURL(req.URL.String()); err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Del("Referer") // It would carry the last address's query.
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", server.Header.Get("User-Agent"))
	if remote.SameOrigin(server.URL, req.URL) {
		maps.Copy(req.Header, server.Header)
	}
	return server.Pool.RoundTrip(req)
}

// checkURL parses an address that a server gave us, and refuses an unsafe one.
func (c *Client) checkURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return nil, errors.New("it is not a valid URL")
	case !c.isSecure(u):
		return nil, fmt.Errorf("%q is not an https URL", c.server.Show(address))
	case remote.IsLoopback(u) && !c.expectsLoopback():
		return nil, fmt.Errorf("a remote server may not send us to %s, on this machine", c.server.Show(address))
	}
	return u, nil
}

func (c *Client) isSecure(u *url.URL) bool {
	return remote.IsSecure(u) || c.settings.AllowHTTP && remote.SameOrigin(u, c.server.URL)
}

func (c *Client) expectsLoopback() bool {
	issuer, err := url.Parse(c.settings.Issuer)
	return remote.IsLoopback(c.server.URL) || err == nil && remote.IsLoopback(issuer)
}

// checkRedirect lets a POST, which holds secrets, move only within its origin.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || first.Method != http.MethodGet && (req.Method != first.Method || !remote.SameOrigin(first.URL, req.URL)) {
		return http.ErrUseLastResponse
	}
	return nil
}
