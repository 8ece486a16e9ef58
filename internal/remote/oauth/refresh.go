package oauth

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// renew replaces the login's tokens, or sets its Refusal. It drops them only if
// the authorization server says that they are dead: after any other failure they
// may work again.
func (c *Client) renew(ctx context.Context, login *logins.Login) error {
	c.useCurrentSecret(login)
	switch {
	case login.Grant == remote.ClientCredentials:
		return c.grantToClient(ctx, login)
	case login.Refresh == "" && login.Refusal == "":
		return ErrNeedsLogin
	case login.Refresh == "":
		return &RefreshError{Reason: login.Refusal}
	}
	err := c.refresh(ctx, login)
	r := lastingRefusal(err)
	if r == nil {
		return err
	}
	if r.code == "invalid_grant" {
		login.Tokens = logins.Tokens{Granted: login.Granted}
	}
	login.Refusal = r.message
	return nil
}

// useCurrentSecret allows for a secret that has been rotated since the login.
func (c *Client) useCurrentSecret(login *logins.Login) {
	if c.settings.ClientID == login.Client.ID {
		login.Client.Secret = cmp.Or(c.settings.ClientSecret, login.Client.Secret)
	}
}

// refresh tries other forms while the refusals are about the form. Entra ID needs
// scope, Salesforce refuses it, and several refuse a resource that they took at
// the login. None of the forms asks for more than the login did.
func (c *Client) refresh(ctx context.Context, login *logins.Login) (firstErr error) {
	for _, variant := range c.refreshForms(login) {
		form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {login.Refresh}}
		setIfGiven(form, "scope", variant.Scope)
		if !variant.NoResource {
			form.Set("resource", login.Resource)
		}
		err := c.requestTokens(ctx, login, form)
		if err == nil {
			login.RefreshForm = variant
		}
		if r := lastingRefusal(err); r == nil || !r.mayBeAboutForm() {
			return err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// refreshForms begins with the one that worked last.
func (c *Client) refreshForms(login *logins.Login) (forms []logins.RefreshForm) {
	add := func(scope string, noResource bool) {
		form := logins.RefreshForm{Scope: scope, NoResource: noResource || login.Resource == "" || !c.settings.SendsResource()}
		if !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
	}
	add(login.RefreshForm.Scope, login.RefreshForm.NoResource)
	for _, noResource := range []bool{false, true} {
		for _, scopes := range [][]string{nil, login.Scopes, login.Granted} {
			add(strings.Join(scopes, " "), noResource)
		}
	}
	return forms
}

func (r *refusal) mayBeAboutForm() bool {
	return r.code == "" || r.code == "invalid_request" || r.mentions("scope") || r.isAboutResource()
}
