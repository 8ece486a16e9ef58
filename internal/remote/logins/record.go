package logins

import "time"

// A Record is all that is kept for one server.
type Record struct {
	Version int `json:"version"`
	// URL is the server's, and may hold a secret in its query.
	URL       string     `json:"url"`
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
	ID            string   `json:"id,omitempty"`
	Grant         string   `json:"grant"`
	Issuer        string   `json:"issuer"`
	TokenEndpoint string   `json:"token_endpoint"`
	Resource      string   `json:"resource"`
	MetadataURL   string   `json:"resource_metadata,omitempty"`
	Client        Client   `json:"client"`
	Scopes        []string `json:"scopes,omitempty"`
	Tokens
}

// A Client is who we are to the authorization server.
type Client struct {
	ID         string `json:"id"`
	Secret     string `json:"secret,omitempty"`
	AuthMethod string `json:"auth_method"`
}

// Tokens are the part of a login that a refresh replaces.
type Tokens struct {
	Access  string `json:"access_token,omitempty"`
	Refresh string `json:"refresh_token,omitempty"`
	// RenewAt is shortly before Expiry. Both are zero if that is unknown.
	RenewAt time.Time `json:"renew_at,omitzero"`
	Expiry  time.Time `json:"expiry,omitzero"`
}
