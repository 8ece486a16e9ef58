package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpherd/mcpherd/internal/remote"
)

const (
	wellKnownResource = "/.well-known/oauth-protected-resource"
	wellKnownOAuth    = "/.well-known/oauth-authorization-server"
	wellKnownOpenID   = "/.well-known/openid-configuration"

	maxDocumentSize = 1 << 20
)

// ErrNotOffered means that a server has neither asked for a login nor says how
// to get one.
var ErrNotOffered = errors.New("the server asks for no login")

// An authority is what discovery found out.
//
// The SDK's own discovery is not used: it refuses private addresses, a resource
// that is a prefix of the server's URL, and an issuer without PKCE even where no
// browser is involved.
type authority struct {
	oauthex.AuthServerMeta
	resource       string
	resourceScopes []string
}

// discover starts from the metadata that a challenge named, if any did.
func (c *Client) discover(ctx context.Context, metadataURL string, challenged bool) (*authority, error) {
	if !remote.IsSecure(c.server.URL) {
		return nil, fmt.Errorf("a token would travel in clear text to %s; use https", c.server)
	}
	origin := originOf(c.server.URL)
	resource, err := fetchFirst[oauthex.ProtectedResourceMetadata](ctx, c.http,
		metadataURL, origin+wellKnownResource+pathOf(c.server.URL), origin+wellKnownResource)
	if err != nil {
		return nil, err
	}

	a, issuer := &authority{resource: origin + pathOf(c.server.URL)}, cmp.Or(c.settings.Issuer, origin)
	if resource != nil {
		if issuer, err = c.issuerOf(resource); err != nil {
			return nil, err
		}
		a.resource, a.resourceScopes = resource.Resource, resource.ScopesSupported
	}
	switch metadata, err := c.fetchIssuer(ctx, issuer); {
	case err != nil:
		return nil, err
	case metadata != nil:
		a.AuthServerMeta = *metadata
	case resource != nil || c.settings.Issuer != "":
		return nil, fmt.Errorf("the authorization server %s publishes no metadata", shown(issuer))
	case !challenged:
		return nil, ErrNotOffered
	default:
		// Revision 2025-03-26 lets a server without metadata use these.
		a.AuthServerMeta = oauthex.AuthServerMeta{
			Issuer: origin, AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token",
			RegistrationEndpoint: origin + "/register", CodeChallengeMethodsSupported: []string{pkceMethod},
		}
	}
	if _, err := c.checkURL(a.TokenEndpoint); err != nil {
		return nil, fmt.Errorf("the token endpoint of %s: %w", shown(issuer), err)
	}
	return a, nil
}

// issuerOf refuses metadata that would get us a token for another server.
func (c *Client) issuerOf(metadata *oauthex.ProtectedResourceMetadata) (string, error) {
	resource, err := url.Parse(metadata.Resource)
	if err != nil || !remote.SameOrigin(resource, c.server.URL) || !strings.HasPrefix(pathOf(c.server.URL)+"/", pathOf(resource)+"/") {
		return "", fmt.Errorf("the metadata of %s is for another resource, %q", c.server, shown(metadata.Resource))
	}
	for _, issuer := range metadata.AuthorizationServers {
		if c.settings.Issuer == "" || sameIssuer(issuer, c.settings.Issuer) {
			return issuer, nil
		}
	}
	switch {
	case len(metadata.AuthorizationServers) > 0:
		return "", fmt.Errorf("%s uses the authorization server %s, not the issuer %s", c.server, shown(metadata.AuthorizationServers[0]), shown(c.settings.Issuer))
	case c.settings.Issuer == "":
		return "", fmt.Errorf("the metadata of %s names no authorization server; set issuer", c.server)
	}
	return c.settings.Issuer, nil
}

func (c *Client) fetchIssuer(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	u, err := c.checkURL(issuer)
	if err != nil {
		return nil, fmt.Errorf("the authorization server of %s: %w", c.server, err)
	}
	origin, path := originOf(u), pathOf(u)
	metadata, err := fetchFirst[oauthex.AuthServerMeta](ctx, c.http,
		origin+wellKnownOAuth+path, origin+wellKnownOpenID+path, origin+path+wellKnownOpenID)
	if metadata != nil && !sameIssuer(metadata.Issuer, issuer) {
		return nil, fmt.Errorf("the metadata of %s is for another issuer, %q", shown(issuer), shown(metadata.Issuer))
	}
	return metadata, err
}

// fetchFirst returns the first document that exists, or nil. An outage is an
// error, lest a fallback be taken for the server's choice.
func fetchFirst[T any](ctx context.Context, client *http.Client, addresses ...string) (*T, error) {
	for i, address := range addresses {
		if address == "" || slices.Contains(addresses[:i], address) {
			continue
		}
		body, err := fetch(ctx, client, address)
		if err != nil {
			return nil, fmt.Errorf("fetching %s: %w", shown(address), withoutURL(err))
		}
		if !json.Valid(body) {
			continue // Many sites answer every path with a page.
		}
		document := new(T)
		if err := json.Unmarshal(body, document); err != nil {
			return nil, fmt.Errorf("reading %s: %w", shown(address), err)
		}
		return document, nil
	}
	return nil, nil
}

func fetch(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch {
	case isPassing(resp.StatusCode):
		return nil, fmt.Errorf("the answer was %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	case resp.StatusCode != http.StatusOK:
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxDocumentSize+1))
	if len(body) > maxDocumentSize {
		return nil, errors.New("the document is over 1 MiB")
	}
	return body, err
}

func isPassing(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func originOf(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

func pathOf(u *url.URL) string { return strings.TrimSuffix(u.EscapedPath(), "/") }
