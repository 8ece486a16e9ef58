package login

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

func store(t *testing.T, dir, address, account string, login *logins.Login, challenge *logins.Challenge) {
	t.Helper()
	if err := logins.For(dir, address, account).Update(t.Context(), func(record *logins.Record) error {
		record.Login, record.Challenge = login, challenge
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestAURLFromAMessageIsRestoredButNeverGuessed(t *testing.T) {
	const base, masked = "https://mcp.invalid/", "https://mcp.invalid/.../mcp"
	dir := t.TempDir()
	check := func(got string, err error, want string) {
		t.Helper()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got, err := LastRefused(dir, masked, "")
	check(got, err, "stands for 0 known servers; give the whole URL")

	store(t, dir, base+"first/mcp?key=1", "", nil, &logins.Challenge{Time: time.Unix(2, 0)})
	store(t, dir, base+"first/mcp?key=2", "", nil, &logins.Challenge{Time: time.Unix(1, 0)})
	store(t, dir, base+"second/mcp", "", &logins.Login{}, nil)
	store(t, dir, base+"third/mcp", "work", nil, &logins.Challenge{})
	got, err = LastRefused(dir, masked, "")
	check(got, err, "first/mcp?key=1")
	got, err = LastRefused(dir, masked, "work")
	check(got, err, "third/mcp")
	got, err = Unmask(dir, masked, "")
	check(got, err, "stands for 2 known servers; give the whole URL")

	store(t, dir, base+"second/mcp", "", nil, &logins.Challenge{})
	got, err = LastRefused(dir, masked, "")
	check(got, err, "stands for 2 known servers; give the whole URL")
}

func TestAURLFindsOnlyAServerOfItsAccount(t *testing.T) {
	const address = "https://mcp.invalid/mcp"
	servers := []config.Server{
		{Transport: config.HTTP{URL: address, OAuth: config.OAuth{Account: "work"}}},
		{Transport: config.HTTP{URL: address + "?key=1"}},
	}
	for account, want := range map[string]string{"": address + "?key=1 ", "work": address + " work", "home": " "} {
		if url, account := logins.KeyIn(At(servers, address, account)); url+" "+account != want {
			t.Errorf("got %s as %q, want %s", url, account, want)
		}
	}
}

func TestEachAccountHasItsOwnID(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, "https://mcp.invalid/", "", &logins.Login{ID: "one"}, nil)
	store(t, dir, "https://mcp.invalid/", "work", &logins.Login{ID: "two"}, nil)
	for settings, want := range map[string]string{
		`{"url":"https://mcp.invalid"}`: "one", `{"url":"https://mcp.invalid","oauth":{"account":"work"}}`: "two", `{"command":"server"}`: "",
	} {
		if got := logins.CurrentID(dir, []byte(settings)); got != want {
			t.Errorf("%s: got %q", settings, got)
		}
	}
}

func TestList(t *testing.T) {
	dir, past, future := t.TempDir(), time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	cases := []struct {
		tokens    logins.Tokens
		challenge *logins.Challenge
		want      State
	}{
		{logins.Tokens{Access: "s3cret"}, nil, Active},
		{logins.Tokens{Access: "s3cret", Refresh: "s3cret", Expiry: future}, &logins.Challenge{Scopes: []string{"read"}}, Active},
		{logins.Tokens{Access: "s3cret", Refresh: "s3cret", Expiry: past}, nil, Renewable},
		{logins.Tokens{Access: "s3cret", Refresh: "s3cret", Expiry: past, Refusal: "invalid_client"}, nil, Expired},
		{logins.Tokens{Access: "s3cret", Expiry: past}, nil, Expired},
		{logins.Tokens{Access: "s3cret", Expiry: future}, &logins.Challenge{Scopes: []string{"write"}}, NeedsScopes},
		{logins.Tokens{Access: "s3cret"}, &logins.Challenge{}, NeedsLogin},
		{logins.Tokens{Refusal: "invalid_grant"}, nil, NeedsLogin},
	}
	for i, c := range cases {
		store(t, dir, "https://mcp.invalid/s3cret?s3cret", fmt.Sprint(i), &logins.Login{Scopes: []string{"read"}, Tokens: c.tokens}, c.challenge)
	}
	for name, content := range map[string]string{"newer.json": `{"version":2}`, "damaged.json": "{"} {
		if err := os.WriteFile(filepath.Join(dir, "logins", name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	entries, err := List(dir, nil)
	if text, _ := json.Marshal(entries); len(entries) != len(cases) || strings.Contains(string(text), "s3cret") || !strings.Contains(fmt.Sprint(err), "newer.json") {
		t.Fatalf("got %s and %v", text, err)
	}
	for i, c := range cases {
		if entries[i].State != c.want {
			t.Errorf("%+v, %+v: got %s, want %s", c.tokens, c.challenge, entries[i].State, c.want)
		}
	}
}

func TestALogoutThatCannotRevokeStillDeletes(t *testing.T) {
	const address = "https://mcp.invalid/mcp"
	dir := t.TempDir()
	store(t, dir, address, "", &logins.Login{Issuer: "https://login.invalid", Tokens: logins.Tokens{Access: "token"}}, nil)
	outcome, err := Out(t.Context(), dir, []byte(`{"url":"`+address+`","ca_file":"gone.pem"}`), "")
	if left, _ := logins.All(dir); err != nil || len(left) > 0 || !outcome.HadLogin || !strings.Contains(fmt.Sprint(outcome.NotRevoked), "ca_file") {
		t.Errorf("got %+v and %v, leaving %v", outcome, err, left)
	}
}
