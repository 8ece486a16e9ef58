package login

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Logout is the outcome of [Out].
type Logout struct {
	// Server names the URL and the account, with no secret.
	Server   string
	HadLogin bool
	// NotRevoked is why tokens that are gone from here may still be valid.
	NotRevoked error
}

// Out deletes a server's login, and then revokes its tokens, so that no outage keeps
// anyone logged in. If the user gave an address, the logins to each URL that it
// stands for go too.
func Out(ctx context.Context, stateDir string, settings json.RawMessage, address string) (Logout, error) {
	own, account := logins.KeyIn(settings)
	if _, err := remote.ParseURL(own); err != nil {
		return Logout{}, err
	}
	addresses := []string{own}
	for _, record := range recordsFor(stateDir, address, account) {
		addresses = append(addresses, record.URL)
	}

	outcome := Logout{Server: Entry{URL: shown(own), Account: account}.Name()}
	removed := map[string]logins.Login{}
	for _, address := range addresses {
		login, err := logins.For(stateDir, address, account).Remove(ctx)
		if err != nil {
			return outcome, err
		}
		if login != nil {
			outcome.HadLogin, removed[address] = true, *login
		}
	}
	for address, login := range removed {
		settings := rawjson.Value(settings).With("url", rawjson.String(address))
		outcome.NotRevoked = errors.Join(outcome.NotRevoked, revoke(ctx, stateDir, json.RawMessage(settings), login))
	}
	return outcome, nil
}

func revoke(ctx context.Context, stateDir string, settings json.RawMessage, login logins.Login) error {
	switch {
	case login.Issuer == "":
		return errors.New("their file could not be read")
	case login.Access == "":
		return nil // The authorization server has ended them already.
	}
	server, err := remote.Parse(settings, io.Discard)
	if err != nil {
		return err
	}
	return oauth.New(server, stateDir).Revoke(ctx, login)
}
