package login

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// A State is what the stored file says of a login. No server is asked.
type State string

// The states of a login.
const (
	Active State = "active"
	// Renewable has an expired token, and the means to replace it.
	Renewable State = "renewable"
	// Expired has an expired token, and no such means.
	Expired     State = "expired"
	NeedsScopes State = "needs scopes"
	NeedsLogin  State = "needs login"
)

// An Entry describes a login, and holds no secret.
type Entry struct {
	URL     string `json:"url"`
	Account string `json:"account,omitempty"`
	// Servers are the labels of the configured servers that use it.
	Servers []string `json:"servers,omitempty"`
	State   State    `json:"state"`
	// Expiry is that of the present token, if that is known.
	Expiry time.Time `json:"expiry,omitzero"`
	Renews bool      `json:"renews"`
	Scopes []string  `json:"scopes,omitempty"`
	// Refusal is why the last refresh was refused.
	Refusal string `json:"refusal,omitempty"`
}

// Name is the URL, with the account if there is one.
func (e Entry) Name() string {
	if e.Account == "" {
		return e.URL
	}
	return fmt.Sprintf("%s as %q", e.URL, e.Account)
}

// List returns each stored login, and each server that has asked for one. The error
// is about the files that it had to leave out.
func List(stateDir string, servers []config.Server) ([]Entry, error) {
	records, err := logins.All(stateDir)
	slices.SortFunc(records, func(a, b logins.Record) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Account, b.Account))
	})
	remotes, entries := remotesAmong(servers), []Entry{}
	for _, record := range records {
		entry := entryOf(record)
		for _, server := range remotes {
			if server.url == record.URL && server.account == record.Account {
				entry.Servers = append(entry.Servers, server.label)
			}
		}
		entries = append(entries, entry)
	}
	return entries, err
}

func entryOf(record logins.Record) Entry {
	entry := Entry{URL: shown(record.URL), Account: record.Account, State: NeedsLogin}
	login := record.Login
	if login == nil {
		return entry
	}
	entry.Expiry, entry.Refusal, entry.Scopes = login.Expiry, login.Refusal, login.Granted
	if len(entry.Scopes) == 0 {
		entry.Scopes = login.Scopes
	}
	entry.Renews = login.Refusal == "" && (login.Refresh != "" || login.Grant == remote.ClientCredentials)

	lacks := func(scope string) bool {
		return !slices.Contains(login.Scopes, scope) && !slices.Contains(login.Granted, scope)
	}
	switch refused := record.Challenge; {
	case login.Access == "":
	case refused != nil && slices.ContainsFunc(refused.Scopes, lacks):
		entry.State = NeedsScopes
	case !login.Expiry.IsZero() && login.Expiry.Before(time.Now()):
		if entry.State = Expired; entry.Renews {
			entry.State = Renewable
		}
	case refused == nil || entry.Renews:
		entry.State = Active
	}
	return entry
}
