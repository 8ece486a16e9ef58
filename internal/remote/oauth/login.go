package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

const (
	pkceMethod    = "S256"
	offlineAccess = "offline_access"
)

// A User is the person who logs in.
type User interface {
	// Visit asks for an address to be opened in a browser. It must not wait.
	Visit(address string)
	// Pasted brings the addresses at which a browser on another machine ended.
	Pasted() <-chan string
	// Tell explains why a pasted address was of no use.
	Tell(problem string)
}

// Login gets new tokens and stores them. If it fails, the earlier login stays.
func (c *Client) Login(ctx context.Context, user User) error {
	record, err := c.file.Read()
	if err != nil {
		return err
	}
	login, a, err := c.prepare(ctx, record)
	if err != nil {
		return err
	}
	if login.Grant == remote.ClientCredentials {
		err = c.grantToClient(ctx, login)
	} else {
		err = c.authorize(ctx, a, login, user)
	}
	if err != nil {
		return err
	}
	login.ID = rand.Text()
	return c.file.Update(ctx, func(record *logins.Record) error {
		record.Login, record.Challenge = login, nil
		return nil
	})
}

// prepare finds the authorization server, and decides what to ask of it.
func (c *Client) prepare(ctx context.Context, record logins.Record) (*logins.Login, *authority, error) {
	earlier, challenge := cmp.Or(record.Login, &logins.Login{}), cmp.Or(record.Challenge, &logins.Challenge{})
	metadataURL := cmp.Or(challenge.MetadataURL, earlier.MetadataURL)
	a, err := c.discover(ctx, metadataURL, record.Challenge != nil || record.Login != nil)
	if err != nil {
		return nil, nil, err
	}

	s := c.settings
	var granted []string
	if sameIssuer(earlier.Issuer, a.Issuer) {
		granted = earlier.Scopes
	} else if s.ClientID != "" && s.ClientID == earlier.Client.ID && s.Issuer == "" {
		return nil, nil, fmt.Errorf("client_id belongs to %s, but %s now uses %s; if it is valid there too, set issuer to that",
			shown(earlier.Issuer), c.server, shown(a.Issuer))
	}
	scopes := union(granted, s.Scopes, challenge.Scopes)
	if len(scopes) == 0 {
		scopes = union(a.resourceScopes)
	}
	return &logins.Login{
		Grant: cmp.Or(s.Grant, remote.AuthorizationCode), Issuer: a.Issuer, TokenEndpoint: a.TokenEndpoint,
		Resource: a.resource, MetadataURL: metadataURL, Scopes: scopes,
		Client: logins.Client{ID: s.ClientID, Secret: s.ClientSecret, AuthMethod: a.authMethod(s.ClientSecret != "")},
	}, a, nil
}

// authorize sends the user to the authorization server, and redeems the code.
func (c *Client) authorize(ctx context.Context, a *authority, login *logins.Login, user User) error {
	page, err := c.checkURL(a.AuthorizationEndpoint)
	if err != nil {
		return fmt.Errorf("the authorization endpoint of %s: %w", shown(a.Issuer), err)
	}
	if !slices.Contains(a.CodeChallengeMethodsSupported, pkceMethod) {
		return fmt.Errorf("%s does not offer PKCE with %s, which MCP requires", shown(a.Issuer), pkceMethod)
	}
	// Alone, offline_access would displace the server's default scopes.
	if len(login.Scopes) > 0 && slices.Contains(a.ScopesSupported, offlineAccess) {
		login.Scopes = union(login.Scopes, []string{offlineAccess})
	}
	redirect, err := listenForRedirect(c.settings.RedirectPort)
	if err != nil {
		return err
	}
	defer redirect.close()
	if err := c.identify(ctx, a, login, redirect.uri); err != nil {
		return err
	}

	verifier := oauth2.GenerateVerifier()
	query := page.Query()
	query.Set("response_type", "code")
	query.Set("client_id", login.Client.ID)
	query.Set("redirect_uri", redirect.uri)
	query.Set("state", redirect.state)
	query.Set("code_challenge", oauth2.S256ChallengeFromVerifier(verifier))
	query.Set("code_challenge_method", pkceMethod)
	query.Set("resource", login.Resource)
	if len(login.Scopes) > 0 {
		query.Set("scope", strings.Join(login.Scopes, " "))
	}
	page.RawQuery, page.User, page.Fragment = query.Encode(), nil, ""
	user.Visit(inert(page.String()))

	answer, err := redirect.await(ctx, user)
	if err == nil {
		err = a.checkAnswer(answer)
	}
	if err != nil {
		return err
	}
	return c.requestTokens(ctx, login, url.Values{
		"grant_type": {remote.AuthorizationCode}, "code": {answer.Get("code")},
		"code_verifier": {verifier}, "redirect_uri": {redirect.uri},
	})
}

// identify finds us a client id. Each login registers anew: of a registration
// that the server has forgotten, only the browser would hear.
func (c *Client) identify(ctx context.Context, a *authority, login *logins.Login, redirectURI string) error {
	switch {
	case login.Client.ID != "":
		return nil
	case c.settings.ClientMetadataURL != "" && a.ClientIDMetadataDocumentSupported:
		login.Client.ID = c.settings.ClientMetadataURL
		return nil
	case a.RegistrationEndpoint == "":
		return fmt.Errorf("%s lets no client register itself; register one there, and give it as client_id (--oauth-client-id)", shown(a.Issuer))
	}
	methods := a.TokenEndpointAuthMethodsSupported
	client, err := oauthex.RegisterClient(ctx, a.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "mcpherd", ApplicationType: "native", RedirectURIs: []string{redirectURI},
		GrantTypes: []string{remote.AuthorizationCode, "refresh_token"}, ResponseTypes: []string{"code"},
		TokenEndpointAuthMethod: a.authMethod(len(methods) > 0 && !slices.Contains(methods, authNone)),
		Scope:                   strings.Join(login.Scopes, " "),
	}, c.http)
	if err != nil {
		// The SDK quotes a JSON body that it cannot read, which may hold a secret.
		reason, _, _ := strings.Cut(withoutURL(err).Error(), "{")
		return fmt.Errorf("registering at %s: %s; if it takes no OAuth clients this way, set client_id or headers",
			shown(a.RegistrationEndpoint), printable.Line(strings.TrimRight(reason, " :("), maxQuoted))
	}
	login.Client = logins.Client{
		ID: client.ClientID, Secret: client.ClientSecret,
		AuthMethod: cmp.Or(client.TokenEndpointAuthMethod, a.authMethod(client.ClientSecret != "")),
	}
	return nil
}

func (a *authority) authMethod(hasSecret bool) string {
	switch methods := a.TokenEndpointAuthMethodsSupported; {
	case hasSecret && (len(methods) == 0 || slices.Contains(methods, authBasic)):
		return authBasic
	case hasSecret && slices.Contains(methods, authPost):
		return authPost
	}
	return authNone
}

// checkAnswer believes nothing, not even an error, from another issuer (RFC 9207).
func (a *authority) checkAnswer(answer url.Values) error {
	switch {
	case answer.Has("iss") && answer.Get("iss") != a.Issuer:
		return fmt.Errorf("the login was answered by %q, not by %q", shown(answer.Get("iss")), shown(a.Issuer))
	case !answer.Has("iss") && a.AuthorizationResponseIssParameterSupported:
		return fmt.Errorf("the answer to the login names no issuer, though %s says that it would", shown(a.Issuer))
	case answer.Has("error"):
		return fmt.Errorf("%s refused the login: %s", shown(a.Issuer), printable.Line(answer.Get("error")+" "+answer.Get("error_description"), maxQuoted))
	case answer.Get("code") == "":
		return errors.New("the answer to the login holds no code")
	}
	return nil
}

// inert escapes what a shell would act on, since openers are often scripts.
func inert(address string) string {
	var escaped strings.Builder
	for _, b := range []byte(address) {
		if strings.IndexByte("$`'\"()<>|;!*\\^", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
