package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/remote"
)

// maxIssuers bounds the search among a server's authorization servers.
const maxIssuers = 8

// ErrNotOffered means that a server has neither asked for a login nor says how
// to get one.
var ErrNotOffered = errors.New("the server asks for no login")

// An authority is what discovery found out.
//
// The SDK's own discovery is not used: it refuses private addresses, a resource
// that is a prefix of the server's URL, and an issuer without PKCE even where no
// browser is involved.
type authority struct {
	issuerMetadata
	resource       string
	resourceScopes []string
}

// discover starts from the metadata that a challenge named, if any did.
func (c *Client) discover(ctx context.Context, metadataURL string, challenged bool) (a *authority, err error) {
	if !c.isSecure(c.server.URL) {
		return nil, fmt.Errorf("a token would travel in clear text to %s; use https, or on a network that you trust %s", c.server, toAdd("allow_http", "true"))
	}
	switch resource, fetchErr := c.fetchResource(ctx, metadataURL); {
	case isMissing(fetchErr):
		a, err = c.discoverAtOrigin(ctx, challenged)
	case fetchErr != nil:
		return nil, fetchErr
	default:
		a, err = c.discoverFrom(ctx, resource)
	}
	if err != nil {
		return nil, err
	}
	if _, err := c.checkURL(a.TokenEndpoint); err != nil {
		return nil, fmt.Errorf("the token endpoint of %s: %w", c.server.Show(a.Issuer), err)
	}
	return a, nil
}

// discoverFrom refuses metadata that would get us a token for another server.
func (c *Client) discoverFrom(ctx context.Context, metadata resourceMetadata) (*authority, error) {
	i := slices.IndexFunc(metadata.Resource, c.isOurResource)
	switch {
	case len(metadata.Resource) == 0:
		return nil, fmt.Errorf("the metadata of %s names no resource", c.server)
	case i < 0:
		other := metadata.Resource[0]
		return nil, fmt.Errorf("the metadata of %s is for another resource, %q; if you trust it with tokens for that, %s",
			c.server, c.server.Show(other), toAdd("resource", c.literal(other)))
	}

	candidates := metadata.Issuers[:min(len(metadata.Issuers), maxIssuers)]
	switch pinned := c.settings.Issuer; {
	case pinned == "" && len(candidates) == 0:
		return nil, fmt.Errorf("the metadata of %s names no authorization server; set issuer", c.server)
	case pinned == "":
		candidates = candidates[:1]
	case len(candidates) == 0, slices.ContainsFunc(metadata.Issuers, func(issuer string) bool { return sameIssuer(issuer, pinned) }):
		candidates = []string{pinned}
	}
	issuer, err := c.chooseIssuer(ctx, candidates)
	return &authority{issuerMetadata: issuer, resource: metadata.Resource[i], resourceScopes: metadata.Scopes}, err
}

func (c *Client) isOurResource(name string) bool {
	resource, err := url.Parse(name)
	return name == c.settings.Resource ||
		err == nil && remote.SameOrigin(resource, c.server.URL) && strings.HasPrefix(pathOf(c.server.URL)+"/", pathOf(resource)+"/")
}

// discoverAtOrigin follows revision 2025-03-26, in which a server is its own
// authorization server and needs no metadata at all.
func (c *Client) discoverAtOrigin(ctx context.Context, challenged bool) (*authority, error) {
	origin := originOf(c.server.URL)
	issuer, err := c.chooseIssuer(ctx, slices.Compact([]string{cmp.Or(c.settings.Issuer, origin), origin}))
	if isMissing(err) && c.settings.Issuer == "" {
		if !challenged {
			return nil, ErrNotOffered
		}
		issuer, err = issuerMetadata{
			Issuer: origin, AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token",
			RegistrationEndpoint: origin + "/register", PKCEMethods: words{pkceMethod},
		}, nil
	}
	return &authority{issuerMetadata: issuer, resource: origin + pathOf(c.server.URL)}, err
}

// chooseIssuer returns the first acceptable metadata, or the first candidate's error.
func (c *Client) chooseIssuer(ctx context.Context, candidates []string) (_ issuerMetadata, firstErr error) {
	for _, address := range candidates {
		metadata, err := c.fetchIssuer(ctx, address)
		if err == nil {
			err = c.checkIssuer(ctx, address, metadata)
		}
		if err == nil {
			return metadata, nil
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return issuerMetadata{}, firstErr
}

// checkIssuer wants metadata to name the configured issuer, or else its own address.
func (c *Client) checkIssuer(ctx context.Context, address string, metadata issuerMetadata) error {
	show := c.server.Show
	switch expected := cmp.Or(c.settings.Issuer, address); {
	case !sameIssuer(metadata.Issuer, expected) && !sameIssuer(address, expected):
		return fmt.Errorf("%s uses the authorization server %s, not the issuer %s", c.server, show(address), show(expected))
	case !sameIssuer(metadata.Issuer, expected):
		return fmt.Errorf("the metadata of %s is for another issuer, %q; if you trust that, %s",
			show(address), show(metadata.Issuer), toAdd("issuer", c.literal(metadata.Issuer)))
	case c.settings.ClientID != "" && !sameOrigin(address, expected) && !c.leadsToIssuer(ctx, metadata):
		return fmt.Errorf("%s claims to be the issuer %s, but would have that one's client send its credentials elsewhere", show(address), show(expected))
	}
	return nil
}

// leadsToIssuer reports whether each endpoint that gets a client's credentials is
// the issuer's: at its origin, or in its own metadata. Anyone can claim its name.
func (c *Client) leadsToIssuer(ctx context.Context, claimed issuerMetadata) bool {
	endpointsOf := func(m issuerMetadata) []string {
		return []string{m.TokenEndpoint, m.DeviceEndpoint, m.RevocationEndpoint}
	}
	elsewhere := slices.DeleteFunc(endpointsOf(claimed), func(endpoint string) bool { return endpoint == "" || sameOrigin(endpoint, claimed.Issuer) })
	if len(elsewhere) == 0 {
		return true
	}
	own, err := c.fetchIssuer(ctx, claimed.Issuer)
	return err == nil && !slices.ContainsFunc(elsewhere, func(endpoint string) bool { return !slices.Contains(endpointsOf(own), endpoint) })
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func sameOrigin(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, secondErr := url.Parse(b)
	return firstErr == nil && secondErr == nil && remote.SameOrigin(first, second)
}

func originOf(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

func pathOf(u *url.URL) string { return strings.TrimSuffix(u.EscapedPath(), "/") }
