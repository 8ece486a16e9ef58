// Package oauth is the client side of MCP authorization. The login command gets
// tokens with [Client.Login]; the http transport uses and renews them. The two
// meet only in the files of package [logins].
package oauth

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// ErrNeedsLogin means that no token can be had without the user.
var ErrNeedsLogin = errors.New("a login is needed")

// A RefreshError is an [ErrNeedsLogin] that says why the refresh was refused.
type RefreshError struct{ Reason string }

func (e *RefreshError) Error() string { return e.Reason }

func (e *RefreshError) Unwrap() error { return ErrNeedsLogin }

// A Client gets tokens for one server. It is safe for concurrent use.
type Client struct {
	server   *remote.Server
	settings remote.OAuth
	file     logins.File
	http     *http.Client
}

// New returns a Client whose login is kept in stateDir.
func New(server *remote.Server, stateDir string) *Client {
	c := &Client{server: server, settings: server.OAuth, file: logins.For(stateDir, server.URL.String(), server.OAuth.Account)}
	c.http = &http.Client{Transport: guard{c}, CheckRedirect: checkRedirect, Timeout: requestTimeout}
	return c
}

// LoginID names the present login. A refresh keeps it.
func (c *Client) LoginID() string { return c.file.ID() }

// Token returns the access token to send, or "" if there is none. It reads the
// file each time, so a login or logout by another process counts at once.
func (c *Client) Token(ctx context.Context) (string, error) {
	record, err := c.file.Read()
	login := c.loginIn(&record)
	if err != nil || login == nil {
		return "", err
	}
	if login.RenewAt.IsZero() || time.Now().Before(login.RenewAt) {
		return login.Bearer(), nil
	}
	token, err := c.Replace(ctx, login.Bearer(), logins.Challenge{})
	switch {
	case err == nil:
		return token, nil
	case errors.Is(err, ErrNeedsLogin), time.Now().Before(login.Expiry):
		return login.Bearer(), nil // The server is the judge.
	}
	return "", err
}

// Replace returns a token other than the stale one. Of all the processes that
// hold that one, only the first asks the authorization server.
func (c *Client) Replace(ctx context.Context, stale string, challenge logins.Challenge) (token string, err error) {
	var refusal string
	err = c.file.Update(ctx, func(record *logins.Record) (err error) {
		// A refresh token may work only once, so its answer must not be missed.
		ctx := context.WithoutCancel(ctx)
		switch login := c.loginIn(record); {
		case login != nil && login.Bearer() != "" && login.Bearer() != stale:
		case c.settings.Grant == remote.ClientCredentials:
			err = c.useClientCredentials(ctx, record, challenge)
		case login == nil, challenge.MoreScopes:
			return ErrNeedsLogin
		default:
			err = c.renew(ctx, login)
			refusal = login.Refusal
		}
		if err == nil {
			token = record.Login.Bearer()
		}
		return err
	})
	if err == nil && refusal != "" {
		return "", &RefreshError{Reason: refusal}
	}
	return token, err
}

// loginIn returns the record's login unless the settings ask for another.
func (c *Client) loginIn(record *logins.Record) *logins.Login {
	switch login, s := record.Login, c.settings; {
	case login == nil,
		s.Issuer != "" && !sameIssuer(s.Issuer, login.Issuer),
		s.ClientID != "" && s.ClientID != login.Client.ID,
		s.Resource != "" && s.Resource != login.Resource,
		s.Grant != "" && (s.Grant == remote.ClientCredentials) != (login.Grant == remote.ClientCredentials):
		return nil
	default:
		return login
	}
}

// useClientCredentials gets a token for which no person is needed.
func (c *Client) useClientCredentials(ctx context.Context, record *logins.Record, challenge logins.Challenge) error {
	record.Challenge = merge(record.Challenge, challenge)
	login, _, err := c.prepare(ctx, *record)
	if err != nil {
		return err
	}
	if earlier := c.loginIn(record); earlier != nil {
		login.ID = earlier.ID
	}
	record.Login, record.Challenge = login, nil
	return c.advise(c.grantToClient(ctx, login), login)
}
