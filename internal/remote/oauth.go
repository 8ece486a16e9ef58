package remote

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpherd/mcpherd/shared"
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
	for _, p := range o.problems() {
		errs = append(errs, errors.New("oauth: "+p.Message))
	}
	return errors.Join(errs...)
}

func (o *OAuth) problems() (found []shared.Problem) {
	require := func(field string, ok bool, format string, args ...any) {
		if !ok {
			found = append(found, shared.Problem{Field: "oauth." + field, Message: fmt.Sprintf(format, args...)})
		}
	}
	hasClient := strings.TrimSpace(o.ClientID) != ""
	require("account", len(o.Account) <= maxAccountName && !strings.ContainsFunc(o.Account, func(r rune) bool { return !unicode.IsPrint(r) }),
		"account must be one line of at most %d bytes", maxAccountName)
	require("grant", slices.Contains([]string{"", AuthorizationCode, DeviceCode, ClientCredentials}, o.Grant),
		"grant must be %s, %s or %s", AuthorizationCode, DeviceCode, ClientCredentials)
	require("client_id", o.Grant != ClientCredentials || hasClient, "the grant %s needs client_id", ClientCredentials)
	require("client_id", strings.TrimSpace(o.ClientSecret) == "" || hasClient, "client_secret needs client_id")
	require("redirect_host", o.RedirectHost == "" || isLoopbackHost(o.RedirectHost) && !strings.ContainsAny(o.RedirectHost, `/\@?# `),
		"redirect_host must be this machine, as localhost, 127.0.0.1 and ::1 are, with no port")
	require("redirect_port", o.RedirectPort >= 0 && o.RedirectPort <= 65535, "redirect_port must be from 1 to 65535")
	require("redirect_path", o.RedirectPath == "" || o.RedirectPath[0] == '/' && !strings.ContainsAny(o.RedirectPath, "?#"), "redirect_path must start with / and have no query")
	const redacted = "resource or issuer has %s, which a message puts in place of what may be secret; write it in full"
	require("resource", !IsRedacted(o.Resource), redacted, hiddenSegment)
	require("issuer", !IsRedacted(o.Issuer), redacted, hiddenSegment)
	require("resource", o.Resource == "" || o.SendsResource(), "resource is of no use with send_resource = false")
	for _, name := range slices.Sorted(maps.Keys(o.AuthParams)) {
		require("auth_params", name != "", "auth_params has an empty name")
		require("auth_params", !IsReservedParam(name), "auth_params cannot set %s, which the login sets itself", name)
	}
	if o.Issuer != "" {
		issuer, err := url.Parse(o.Issuer)
		require("issuer", err == nil && IsSecure(issuer), "issuer must be an https URL")
	}
	if o.ClientMetadataURL != "" {
		document, err := url.Parse(o.ClientMetadataURL)
		require("client_metadata_url", err == nil && document.Scheme == "https" && len(document.Path) > 1, "client_metadata_url must be an https URL with a path")
	}
	return found
}
