package logins

import (
	"cmp"
	"time"
)

// A Record is all that is kept for one account at one server.
type Record struct {
	Version int `json:"version"`
	// URL is the server's, and may hold a secret in its path or query.
	URL       string     `json:"url"`
	Account   string     `json:"account,omitempty"`
	Login     *Login     `json:"login,omitempty"`
	Challenge *Challenge `json:"challenge,omitempty"`
}

// A Challenge is what the server asked for when it last refused us.
type Challenge struct {
	MetadataURL string    `json:"resource_metadata,omitempty"`
	Scopes      []string  `json:"scopes,omitempty"`
	Time        time.Time `json:"time"`
	// MoreScopes says that the token was good, but not for this request.
	MoreScopes bool `json:"-"`
}

// A Login is one grant from one authorization server.
type Login struct {
	// ID is random. It is empty if the transport got the tokens by itself.
	ID                 string `json:"id,omitempty"`
	Grant              string `json:"grant"`
	Issuer             string `json:"issuer"`
	TokenEndpoint      string `json:"token_endpoint"`
	RevocationEndpoint string `json:"revocation_endpoint,omitempty"`
	// Resource is empty if none is to be named.
	Resource    string `json:"resource"`
	MetadataURL string `json:"resource_metadata,omitempty"`
	Client      Client `json:"client"`
	// Scopes are those that were asked for.
	Scopes []string `json:"scopes,omitempty"`
	// RefreshForm is the one that last worked.
	RefreshForm RefreshForm `json:"refresh_form,omitzero"`
	Tokens
}

// A Client is who we are to the authorization server.
type Client struct {
	ID         string `json:"id"`
	Secret     string `json:"secret,omitempty"`
	AuthMethod string `json:"auth_method"`
}

// A RefreshForm says how a refresh differs from the one that MCP specifies.
type RefreshForm struct {
	Scope      string `json:"scope,omitempty"`
	NoResource bool   `json:"no_resource,omitempty"`
}

// Tokens are the part of a login that a refresh replaces.
type Tokens struct {
	Access  string `json:"access_token,omitempty"`
	Refresh string `json:"refresh_token,omitempty"`
	// Identity is OpenID's ID token. It is kept only to be sent in place of Access.
	Identity string `json:"id_token,omitempty"`
	// Granted are the scopes that the authorization server said it gave.
	Granted []string `json:"granted_scopes,omitempty"`
	// RenewAt is shortly before Expiry. Both are zero if that is unknown.
	RenewAt time.Time `json:"renew_at,omitzero"`
	Expiry  time.Time `json:"expiry,omitzero"`
	// Refusal is why the last refresh was refused, fit for a message.
	Refusal string `json:"refusal,omitempty"`
}

// Bearer returns the token for the server.
func (t Tokens) Bearer() string { return cmp.Or(t.Identity, t.Access) }
