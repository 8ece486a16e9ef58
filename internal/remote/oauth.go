package remote

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// The OAuth grants.
const (
	AuthorizationCode = "authorization_code"
	ClientCredentials = "client_credentials"
)

// OAuth mirrors the oauth block. Its zero value suits most servers.
type OAuth struct {
	ClientID          string   `json:"client_id"`
	ClientSecret      string   `json:"client_secret"`
	ClientMetadataURL string   `json:"client_metadata_url"`
	Issuer            string   `json:"issuer"`
	Scopes            []string `json:"scopes"`
	Grant             string   `json:"grant"`
	RedirectPort      int      `json:"redirect_port"`
}

// check also trims the credentials, since one read from a file ends in a newline.
func (o *OAuth) check() error {
	o.ClientID, o.ClientSecret = strings.TrimSpace(o.ClientID), strings.TrimSpace(o.ClientSecret)
	var errs []error
	require := func(ok bool, complaint string) {
		if !ok {
			errs = append(errs, fmt.Errorf("oauth: %s", complaint))
		}
	}
	require(o.Grant == "" || o.Grant == AuthorizationCode || o.Grant == ClientCredentials,
		"grant must be "+AuthorizationCode+" or "+ClientCredentials)
	require(o.Grant != ClientCredentials || o.ClientID != "", "the grant "+ClientCredentials+" needs client_id")
	require(o.ClientSecret == "" || o.ClientID != "", "client_secret needs client_id")
	require(o.RedirectPort >= 0 && o.RedirectPort <= 65535, "redirect_port must be from 1 to 65535")
	if o.Issuer != "" {
		issuer, err := url.Parse(o.Issuer)
		require(err == nil && IsSecure(issuer), "issuer must be an https URL")
	}
	if o.ClientMetadataURL != "" {
		document, err := url.Parse(o.ClientMetadataURL)
		require(err == nil && document.Scheme == "https" && len(document.Path) > 1, "client_metadata_url must be an https URL with a path")
	}
	return errors.Join(errs...)
}
