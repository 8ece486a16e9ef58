package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// renewMargin is how long before its end a token is replaced.
const renewMargin = time.Minute

// The ways in which a client proves itself to the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// A refusal is an error from the token endpoint.
type refusal struct {
	message string
	// lasting says that the same request would be refused again. Only then is
	// code, the OAuth error, set.
	lasting bool
	code    string
}

func (r *refusal) Error() string { return r.message }

func (c *Client) refresh(ctx context.Context, login *logins.Login) error {
	return c.requestTokens(ctx, login, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {login.Refresh}})
}

func (c *Client) grantToClient(ctx context.Context, login *logins.Login) error {
	form := url.Values{"grant_type": {remote.ClientCredentials}}
	if len(login.Scopes) > 0 {
		form.Set("scope", strings.Join(login.Scopes, " "))
	}
	return c.requestTokens(ctx, login, form)
}

// requestTokens puts new tokens into login.
func (c *Client) requestTokens(ctx context.Context, login *logins.Login, form url.Values) error {
	form.Set("resource", login.Resource)
	// This is the one request of x/oauth2 that takes any grant with a resource.
	request := clientcredentials.Config{
		TokenURL: login.TokenEndpoint, EndpointParams: form,
		ClientID: login.Client.ID, ClientSecret: login.Client.Secret, AuthStyle: oauth2.AuthStyleInParams,
	}
	switch login.Client.AuthMethod {
	case authBasic:
		request.AuthStyle = oauth2.AuthStyleInHeader
	case authNone:
		request.ClientSecret = ""
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return newRefusal(login, answer, login.Client.Secret, login.Refresh, form.Get("code"), form.Get("code_verifier"))
	}
	switch {
	case err != nil:
		return fmt.Errorf("asking %s for a token: %w", shown(login.TokenEndpoint), withoutURL(err))
	case strings.EqualFold(token.TokenType, "DPoP") || !httpguts.ValidHeaderFieldValue(token.AccessToken):
		return fmt.Errorf("%s gave a token that is no bearer token", shown(login.TokenEndpoint))
	}

	login.Tokens = logins.Tokens{Access: token.AccessToken, Refresh: cmp.Or(token.RefreshToken, login.Refresh), Expiry: token.Expiry}
	if !token.Expiry.IsZero() {
		login.RenewAt = token.Expiry.Add(-min(renewMargin, time.Until(token.Expiry)/4))
	}
	if granted, ok := token.Extra("scope").(string); ok {
		login.Scopes = union(login.Scopes, []string{granted})
	}
	return nil
}

// newRefusal blanks the secrets that we sent, since some servers echo them.
func newRefusal(login *logins.Login, answer *oauth2.RetrieveError, secrets ...string) *refusal {
	status := answer.Response.StatusCode
	reason := cmp.Or(strings.TrimSpace(answer.ErrorCode+" "+answer.ErrorDescription), fmt.Sprintf("%d %s", status, http.StatusText(status)))
	for _, secret := range secrets {
		if secret != "" {
			reason = strings.ReplaceAll(reason, secret, "***")
		}
	}
	r := &refusal{message: fmt.Sprintf("%s gave no token: %s", shown(login.TokenEndpoint), printable.Line(reason, maxQuoted))}
	if code := answer.ErrorCode; !isPassing(status) && code != "temporarily_unavailable" && code != "server_error" {
		r.code, r.lasting = code, code != "" || status == http.StatusBadRequest || status == http.StatusUnauthorized
	}
	return r
}
