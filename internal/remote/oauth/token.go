package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// renewMargin is how long before its end a token is replaced.
	renewMargin = time.Minute
	// maxLifetime keeps a token that claims to last for ever within a Duration.
	maxLifetime = 100 * 365 * 24 * time.Hour
)

func (c *Client) grantToClient(ctx context.Context, login *logins.Login) error {
	form := c.opening(login)
	form.Set("grant_type", remote.ClientCredentials)
	return c.requestTokens(ctx, login, form)
}

// opening returns what the first request of any grant says.
func (c *Client) opening(login *logins.Login) url.Values {
	form := url.Values{}
	for name, value := range c.settings.AuthParams {
		form.Set(name, value)
	}
	setIfGiven(form, "scope", strings.Join(login.Scopes, " "))
	setIfGiven(form, "resource", login.Resource)
	return form
}

// requestTokens puts new tokens into login.
func (c *Client) requestTokens(ctx context.Context, login *logins.Login, form url.Values) error {
	answer, err := c.post(ctx, &login.Client, "asking %s for a token", login.TokenEndpoint, form)
	if err != nil {
		return err
	}
	token := tokenIn(answer)
	access := strings.TrimSpace(token.Get("access_token").Text())
	switch endpoint := c.server.Show(login.TokenEndpoint); {
	case access == "":
		return fmt.Errorf("%s gave no token: %s", endpoint, cmp.Or(c.server.Quote(remote.Reason(answer), secretsIn(form, login.Client)...), "the answer has no access_token"))
	case strings.EqualFold(token.Get("token_type").Text(), "DPoP") || !httpguts.ValidHeaderFieldValue(access):
		return fmt.Errorf("%s gave a token that is no bearer token", endpoint)
	}

	tokens := logins.Tokens{Access: access, Refresh: cmp.Or(token.Get("refresh_token").Text(), login.Refresh), Granted: login.Granted}
	if identity := token.Get("id_token").Text(); c.settings.UseIDToken && httpguts.ValidHeaderFieldValue(identity) {
		tokens.Identity = identity
	}
	if lifetime := seconds(token.Get("expires_in")); lifetime != 0 {
		tokens.Expiry = time.Now().Add(lifetime)
		tokens.RenewAt = tokens.Expiry.Add(-min(renewMargin, lifetime/4))
	}
	var granted words
	if json.Unmarshal(token.Get("scope"), &granted) == nil && len(granted) > 0 {
		tokens.Granted = union(strings.Split(strings.Join(granted, " "), ",")) // Slack and GitHub use commas.
	}
	login.Tokens = tokens
	return nil
}

// tokenIn looks one level down if it must, as into Slack's authed_user.
func tokenIn(answer rawjson.Value) rawjson.Value {
	if answer.Get("access_token").Text() == "" {
		for _, member := range answer.Members() {
			if member.Get("access_token").Text() != "" {
				return member
			}
		}
	}
	return answer
}

// seconds reads any number, or a string that holds one. All else is 0.
func seconds(v rawjson.Value) time.Duration {
	n, err := strconv.ParseFloat(strings.TrimSpace(scalar(v)), 64)
	if err != nil || math.IsNaN(n) {
		return 0
	}
	return time.Duration(min(max(n, -1), maxLifetime.Seconds()) * float64(time.Second))
}
