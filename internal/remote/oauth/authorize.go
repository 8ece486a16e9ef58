package oauth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

const pkceMethod = "S256"

// authorize sends the user to the authorization server, and redeems the code.
func (c *Client) authorize(ctx context.Context, a *authority, login *logins.Login, user User) error {
	page, err := c.checkURL(a.AuthorizationEndpoint)
	if err != nil {
		return fmt.Errorf("the authorization endpoint of %s: %w", c.server.Show(a.Issuer), err)
	}
	if !slices.Contains(a.PKCEMethods, pkceMethod) && !c.settings.AssumePKCE {
		return fmt.Errorf("%s does not offer PKCE with %s, which MCP requires; if it has that without saying so, as Entra ID and Cognito do, %s",
			c.server.Show(a.Issuer), pkceMethod, toAdd("assume_pkce", "true"))
	}
	redirect, err := listenForRedirect(c.settings)
	if err != nil {
		return err
	}
	defer redirect.close()
	registered, err := c.identify(ctx, a, login, redirect.uri.String())
	if err != nil {
		return err
	}

	verifier := oauth2.GenerateVerifier()
	query := page.Query()
	// OpenID ignores offline_access without this prompt. A new client must ask for
	// consent anyway; for a known one, the prompt could need an administrator.
	if registered && slices.Contains(login.Scopes, offlineAccess) {
		query.Set("prompt", "consent")
	}
	maps.Copy(query, c.opening(login))
	query.Set("response_type", "code")
	query.Set("client_id", login.Client.ID)
	query.Set("redirect_uri", redirect.uri.String())
	query.Set("state", redirect.state)
	query.Set("code_challenge", oauth2.S256ChallengeFromVerifier(verifier))
	query.Set("code_challenge_method", pkceMethod)
	page.RawQuery, page.User, page.Fragment = query.Encode(), nil, ""
	user.Visit(inert(page.String()))

	answer, err := redirect.await(ctx, user)
	if err != nil {
		return c.adviseOnRedirect(err, redirect.uri)
	}
	if err := c.checkAnswer(a, answer); err != nil {
		return err
	}
	form := url.Values{
		"grant_type": {remote.AuthorizationCode}, "code": {answer.Get("code")},
		"code_verifier": {verifier}, "redirect_uri": {redirect.uri.String()},
	}
	setIfGiven(form, "resource", login.Resource)
	return c.requestTokens(ctx, login, form)
}

// checkAnswer believes nothing, not even an error, from another issuer (RFC 9207).
func (c *Client) checkAnswer(a *authority, answer url.Values) error {
	switch show := c.server.Show; {
	case answer.Has("iss") && answer.Get("iss") != a.Issuer:
		return fmt.Errorf("the login was answered by %q, not by %q", show(answer.Get("iss")), show(a.Issuer))
	case !answer.Has("iss") && bool(a.NamesItselfInAnswers):
		return fmt.Errorf("the answer to the login names no issuer, though %s says that it would", show(a.Issuer))
	case answer.Has("error"):
		reason := c.server.Quote(answer.Get("error") + " " + answer.Get("error_description"))
		return &refusal{message: show(a.AuthorizationEndpoint) + " refused the login: " + reason, code: answer.Get("error"), reason: reason}
	case answer.Get("code") == "":
		return errors.New("the answer to the login holds no code")
	}
	return nil
}

// inert escapes what a terminal or a shell would act on. Openers are often scripts.
func inert(address string) string {
	var escaped strings.Builder
	for _, b := range []byte(address) {
		if b <= ' ' || b > '~' || strings.IndexByte("$`'\"()<>|;!*\\^", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
