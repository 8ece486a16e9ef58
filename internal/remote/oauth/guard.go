package oauth

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/remote"
)

const (
	requestTimeout = 30 * time.Second
	maxRedirects   = 5
	maxQuoted      = 300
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
	case !remote.IsSecure(u):
		return nil, fmt.Errorf("%q is not an https URL", shown(address))
	case remote.IsLoopback(u) && !c.expectsLoopback():
		return nil, fmt.Errorf("a remote server may not send us to %s, on this machine", shown(address))
	}
	return u, nil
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

// shown makes a server's address fit for a message.
func shown(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an invalid URL"
	}
	return printable.Line(remote.Redact(u), maxQuoted)
}

// withoutURL drops the address that net/http adds to an error, query and all.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
