package oauth

import (
	"context"
	"fmt"
	"net/url"

	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// Revoke asks the authorization server to end a login's tokens (RFC 7009).
func (c *Client) Revoke(ctx context.Context, login logins.Login) error {
	c.useCurrentSecret(&login)
	if login.RevocationEndpoint == "" {
		// Older files do not have it. Only the one that gave the tokens may get them.
		metadata, err := c.fetchIssuer(ctx, login.Issuer)
		if err != nil && !isMissing(err) {
			return err
		}
		if metadata.TokenEndpoint != login.TokenEndpoint || metadata.RevocationEndpoint == "" {
			return fmt.Errorf("%s offers no revocation", c.server.Show(login.Issuer))
		}
		login.RevocationEndpoint = metadata.RevocationEndpoint
	}
	revoke := func(kind, token string) error {
		_, err := c.post(ctx, &login.Client, "revoking a token at %s", login.RevocationEndpoint, url.Values{"token": {token}, "token_type_hint": {kind}})
		return err
	}
	if login.Refresh == "" {
		return revoke("access_token", login.Access)
	}
	if err := revoke("refresh_token", login.Refresh); err != nil {
		return err
	}
	// That may have ended the access token too, or it is of a kind that just runs out.
	_ = revoke("access_token", login.Access)
	return nil
}
