package remote

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// The OAuth grants.
const (
	AuthorizationCode = "authorization_code"
	DeviceCode        = "device_code"
	ClientCredentials = "client_credentials"
)

const maxAccountName = 200

var reservedParams = strings.Fields(`client_id client_secret code_challenge code_challenge_method code_verifier grant_type
	redirect_uri request request_uri resource response_mode response_type scope state`)

// IsReservedParam reports whether a parameter protects a login, or has a key of its own.
func IsReservedParam(name string) bool {
	return slices.Contains(reservedParams, strings.ToLower(strings.TrimSpace(name)))
}

// OAuth mirrors the oauth block. Its zero value suits most servers.
type OAuth struct {
	Account           string   `json:"account"`
	ClientID          string   `json:"client_id"`
	ClientSecret      string   `json:"client_secret"`
	ClientMetadataURL string   `json:"client_metadata_url"`
	Issuer            string   `json:"issuer"`
	Scopes            []string `json:"scopes"`
	Grant             string   `json:"grant"`
	RedirectHost      string   `json:"redirect_host"`
	RedirectPort      int      `json:"redirect_port"`
	RedirectPath      string   `json:"redirect_path"`

	// The rest depart from the specification.
	AllowHTTP    bool              `json:"allow_http"`
	AssumePKCE   bool              `json:"assume_pkce"`
	AuthParams   map[string]string `json:"auth_params"`
	Resource     string            `json:"resource"`
	SendResource *bool             `json:"send_resource"`
	UseIDToken   bool              `json:"use_id_token"`
}

// SendsResource reports whether requests name the resource, as they do by default.
func (o *OAuth) SendsResource() bool { return o.SendResource == nil || *o.SendResource }

// check also trims the credentials, since one read from a file ends in a newline.
func (o *OAuth) check() error {
	o.ClientID, o.ClientSecret = strings.TrimSpace(o.ClientID), strings.TrimSpace(o.ClientSecret)
	var errs []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf("oauth: "+format, args...))
		}
	}
	require(len(o.Account) <= maxAccountName && !strings.ContainsFunc(o.Account, func(r rune) bool { return !unicode.IsPrint(r) }),
		"account must be one line of at most %d bytes", maxAccountName)
	require(slices.Contains([]string{"", AuthorizationCode, DeviceCode, ClientCredentials}, o.Grant),
		"grant must be %s, %s or %s", AuthorizationCode, DeviceCode, ClientCredentials)
	require(o.Grant != ClientCredentials || o.ClientID != "", "the grant %s needs client_id", ClientCredentials)
	require(o.ClientSecret == "" || o.ClientID != "", "client_secret needs client_id")
	require(o.RedirectHost == "" || isLoopbackHost(o.RedirectHost) && !strings.ContainsAny(o.RedirectHost, `/\@?# `),
		"redirect_host must be this machine, as localhost, 127.0.0.1 and ::1 are, with no port")
	require(o.RedirectPort >= 0 && o.RedirectPort <= 65535, "redirect_port must be from 1 to 65535")
	require(o.RedirectPath == "" || o.RedirectPath[0] == '/' && !strings.ContainsAny(o.RedirectPath, "?#"), "redirect_path must start with / and have no query")
	require(!IsRedacted(o.Resource) && !IsRedacted(o.Issuer), "resource or issuer has %s, which a message puts in place of what may be secret; write it in full", hiddenSegment)
	require(o.Resource == "" || o.SendsResource(), "resource is of no use with send_resource = false")
	for _, name := range slices.Sorted(maps.Keys(o.AuthParams)) {
		require(name != "", "auth_params has an empty name")
		require(!IsReservedParam(name), "auth_params cannot set %s, which the login sets itself", name)
	}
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
