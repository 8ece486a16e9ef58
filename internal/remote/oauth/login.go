package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

const offlineAccess = "offline_access"

// A User is the person who logs in.
type User interface {
	// Visit asks for an address to be opened in a browser. It must not wait.
	Visit(address string)
	// Pasted brings the addresses at which a browser on another machine ended.
	Pasted() <-chan string
	// Tell explains why a pasted address was of no use.
	Tell(problem string)
	// Confirm asks for a code to be entered at an address. It must not wait.
	Confirm(address, code string)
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
	switch login.Grant {
	case remote.ClientCredentials:
		err = c.grantToClient(ctx, login)
	case remote.DeviceCode:
		err = c.authorizeDevice(ctx, a, login, user)
	default:
		err = c.authorize(ctx, a, login, user)
	}
	switch {
	case err != nil:
		return c.advise(err, login)
	case c.settings.UseIDToken && login.Identity == "":
		return fmt.Errorf("%s gave no ID token, which use_id_token needs", c.server.Show(login.TokenEndpoint))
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
	if !sameIssuer(earlier.Issuer, a.Issuer) {
		if s.ClientID != "" && s.ClientID == earlier.Client.ID && s.Issuer == "" {
			return nil, nil, fmt.Errorf("client_id belongs to %s, but %s now uses %s; if it is valid there too, %s",
				c.server.Show(earlier.Issuer), c.server, c.server.Show(a.Issuer), toAdd("issuer", c.literal(a.Issuer)))
		}
		earlier = &logins.Login{}
	}
	login := &logins.Login{
		Grant: cmp.Or(s.Grant, remote.AuthorizationCode), Issuer: a.Issuer, MetadataURL: metadataURL,
		TokenEndpoint: a.TokenEndpoint, RevocationEndpoint: a.RevocationEndpoint,
		Client: logins.Client{ID: s.ClientID, Secret: s.ClientSecret, AuthMethod: a.authMethod(s.ClientSecret != "")},
		Scopes: c.scopesToAsk(a, earlier, challenge),
	}
	if s.SendsResource() {
		login.Resource = cmp.Or(s.Resource, a.resource)
	}
	return login, a, nil
}

func (c *Client) scopesToAsk(a *authority, earlier *logins.Login, challenge *logins.Challenge) []string {
	// What was granted is asked for only in place of a default. Entra ID refuses
	// it beside the .default that it came from.
	had := earlier.Scopes
	if len(had) == 0 {
		had = earlier.Granted
	}
	scopes := union(had, c.settings.Scopes, challenge.Scopes)
	if len(scopes) == 0 {
		scopes = union(a.resourceScopes)
	}
	if c.settings.UseIDToken {
		scopes = union(scopes, []string{"openid"})
	}
	// Alone, offline_access would displace the server's default scopes.
	if len(scopes) > 0 && c.settings.Grant != remote.ClientCredentials && slices.Contains(a.Scopes, offlineAccess) {
		scopes = union(scopes, []string{offlineAccess})
	}
	return scopes
}
