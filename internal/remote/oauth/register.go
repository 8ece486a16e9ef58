package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A registration describes us to an authorization server (RFC 7591).
type registration struct {
	Name          string   `json:"client_name"`
	Type          string   `json:"application_type"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	Scope         string   `json:"scope,omitempty"`
}

// identify finds us a client id. Each login registers anew: of a registration
// that the server has forgotten, only the browser would hear.
func (c *Client) identify(ctx context.Context, a *authority, login *logins.Login, redirectURI string) (registered bool, err error) {
	switch {
	case login.Client.ID != "":
		return false, nil
	case c.settings.ClientMetadataURL != "" && bool(a.TakesClientDocuments):
		login.Client.ID = c.settings.ClientMetadataURL
		return false, nil
	case a.RegistrationEndpoint == "":
		return false, fmt.Errorf("%s lets no client register itself; register one there, and give it as client_id (--oauth-client-id)", c.server.Show(a.Issuer))
	}
	us := registration{
		Name: "mcpherd", Type: "native", RedirectURIs: []string{redirectURI},
		GrantTypes: []string{remote.AuthorizationCode, "refresh_token"}, ResponseTypes: []string{"code"},
		AuthMethod: a.authMethod(len(a.AuthMethods) > 0 && !slices.Contains(a.AuthMethods, authNone)),
		Scope:      strings.Join(login.Scopes, " "),
	}
	if login.Grant == remote.DeviceCode {
		us.GrantTypes[0], us.ResponseTypes = deviceGrant, []string{}
	}
	answer, err := c.register(ctx, a, us)
	if r := lastingRefusal(err); r != nil && us.Scope != "" && r.mentions("scope") {
		us.Scope = "" // Some know only their own scopes here, and not a resource's.
		answer, err = c.register(ctx, a, us)
	}
	if err != nil {
		return false, fmt.Errorf("%w; if it takes no OAuth clients this way, set client_id or headers", err)
	}
	secret := answer.Get("client_secret").Text()
	login.Client = logins.Client{
		ID: scalar(answer.Get("client_id")), Secret: secret,
		AuthMethod: cmp.Or(answer.Get("token_endpoint_auth_method").Text(), a.authMethod(secret != "")),
	}
	if secret == "" {
		login.Client.AuthMethod = authNone
	}
	return true, nil
}

func (c *Client) register(ctx context.Context, a *authority, us registration) (rawjson.Value, error) {
	body, err := json.Marshal(us)
	if err != nil {
		return nil, err
	}
	answer, err := c.send(ctx, request{purpose: "registering at %s", address: a.RegistrationEndpoint, header: http.Header{"Content-Type": {"application/json"}}, body: body})
	if err == nil && scalar(answer.Get("client_id")) == "" {
		err = fmt.Errorf("registering at %s: the answer has no client_id", c.server.Show(a.RegistrationEndpoint))
	}
	return answer, err
}

func (a *authority) authMethod(hasSecret bool) string {
	switch {
	case hasSecret && (len(a.AuthMethods) == 0 || slices.Contains(a.AuthMethods, authBasic)):
		return authBasic
	case hasSecret && slices.Contains(a.AuthMethods, authPost):
		return authPost
	}
	return authNone
}
