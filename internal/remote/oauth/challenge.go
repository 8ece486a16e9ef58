package oauth

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

const (
	maxChallengeSize = 16 << 10
	maxScopes        = 512
)

// ChallengeOf reports whether a response asks for a token, or for a better one.
func ChallengeOf(resp *http.Response) (challenge logins.Challenge, refused bool) {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return challenge, false
	}
	params := bearerParams(resp.Header)
	challenge = logins.Challenge{
		MetadataURL: params["resource_metadata"],
		Scopes:      union([]string{params["scope"]}),
		MoreScopes:  params["error"] == "insufficient_scope",
	}
	return challenge, resp.StatusCode == http.StatusUnauthorized || challenge.MoreScopes
}

// ReasonOf returns why a response's challenge says that the token was refused.
func ReasonOf(resp *http.Response) string {
	return strings.TrimSpace(bearerParams(resp.Header)["error_description"])
}

// bearerParams reads each line alone, so that another scheme's cannot spoil ours.
func bearerParams(header http.Header) map[string]string {
	for _, line := range header.Values("WWW-Authenticate") {
		if len(line) > maxChallengeSize {
			continue
		}
		// The parser refuses an empty value, which servers do send.
		challenges, _ := oauthex.ParseWWWAuthenticate([]string{strings.ReplaceAll(line, `=""`, `=" "`)})
		for _, challenge := range challenges {
			if challenge.Scheme == "bearer" {
				return challenge.Params
			}
		}
	}
	return nil
}

// Remember keeps a challenge for the next login.
func (c *Client) Remember(ctx context.Context, challenge logins.Challenge) error {
	return c.file.Update(ctx, func(record *logins.Record) error {
		record.Challenge = merge(record.Challenge, challenge)
		return nil
	})
}

// Challenged reports whether a challenge is waiting for a login.
func (c *Client) Challenged() bool {
	record, err := c.file.Read()
	return err == nil && record.Challenge != nil
}

// merge lets one login satisfy all the calls that were refused before it.
func merge(earlier *logins.Challenge, next logins.Challenge) *logins.Challenge {
	if earlier != nil {
		next.MetadataURL = cmp.Or(next.MetadataURL, earlier.MetadataURL)
		next.Scopes = union(earlier.Scopes, next.Scopes)
	}
	next.Time = time.Now()
	return &next
}

// union splits at spaces, and keeps the order of first mention.
func union(lists ...[]string) (scopes []string) {
	for scope := range strings.FieldsSeq(strings.Join(slices.Concat(lists...), " ")) {
		if len(scopes) < maxScopes && !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}
