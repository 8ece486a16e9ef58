package remote

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const (
	// hiddenSegment stands for a part of a path. It needs no quotes in a shell.
	hiddenSegment = "..."
	hiddenValue   = "***"

	// A value under minSecret bytes is too short to be one. From minDistinct on,
	// one does not turn up inside a word by chance.
	minSecret   = 4
	minDistinct = 8

	maxQuoted = 300
)

// commonSegments are the longer words that paths have by convention.
var commonSegments = strings.Fields("auth http latest message messages oauth public server servers stream streamable streamable-http tools")

// mayBeSecret suspects all that it does not know, as a key can look like any word.
func mayBeSecret(segment string) bool {
	return len(segment) >= minSecret && !slices.Contains(commonSegments, segment)
}

// Redact makes a URL that the user gave fit for a message.
func Redact(u *url.URL) string { return withSegmentsHidden(u, mayBeSecret) }

// IsRedacted reports whether [Redact] or [RedactBeside] has hidden a part of this URL.
func IsRedacted(address string) bool {
	return slices.Contains(strings.Split(address, "/"), hiddenSegment) || strings.HasSuffix(address, "?"+hiddenSegment)
}

// RedactBeside hides an address's query, and what its path repeats of a server's
// URL. One that has nothing to hide stays as it is, to the letter.
func RedactBeside(server *url.URL, address string) string {
	switch shown := (&Server{URL: server}).Show(address); {
	case strings.Contains(address, "?"):
		return shown + "?" + hiddenSegment
	case IsRedacted(shown):
		return shown
	}
	return address
}

func withSegmentsHidden(u *url.URL, hide func(segment string) bool) string {
	segments := strings.Split(u.EscapedPath(), "/")
	for i, segment := range segments {
		if hide(segment) {
			segments[i] = hiddenSegment
		}
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host}).String() + strings.Join(segments, "/")
}

// Show makes an address that came from the network fit for a message. It hides
// the query, and what the path repeats of the settings.
func (s *Server) Show(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an invalid URL"
	}
	secrets := spellings(s.secrets())
	return printable.Line(withSegmentsHidden(u, func(segment string) bool {
		return slices.ContainsFunc(secrets, func(secret string) bool {
			return segment == secret || len(secret) >= minDistinct && strings.Contains(segment, secret)
		})
	}), maxQuoted)
}

// Quote makes text that came from the network fit for a message.
func (s *Server) Quote(text string, sent ...string) string {
	return printable.Line(s.Hide(text, sent...), maxQuoted)
}

// Hide masks the settings' secrets and any others that were sent, since servers
// echo what they refuse.
func (s *Server) Hide(text string, sent ...string) string {
	var pairs []string
	for _, secret := range spellings(append(s.secrets(), sent...)) {
		pairs = append(pairs, secret, hiddenValue)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (s *Server) secrets() []string {
	password, _ := s.URL.User.Password()
	secrets := []string{s.OAuth.ClientSecret, cmp.Or(password, s.URL.User.Username())}
	for segment := range strings.SplitSeq(s.URL.EscapedPath(), "/") {
		if mayBeSecret(segment) {
			secrets = append(secrets, segment)
		}
	}
	for parameter := range strings.SplitSeq(s.URL.RawQuery, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		secrets = append(secrets, cmp.Or(value, name))
	}
	for name, values := range s.Header {
		if name != "User-Agent" && name != "Host" {
			secrets = append(secrets, Credential(values[0]))
		}
	}
	return secrets
}

// Credential returns a header's value without a scheme such as "Bearer".
func Credential(value string) string {
	for _, scheme := range []string{"bearer ", "basic ", "token "} {
		if strings.HasPrefix(strings.ToLower(value), scheme) {
			return value[len(scheme):]
		}
	}
	return value
}

// spellings returns the ways in which the secrets may come back, longest first.
func spellings(secrets []string) (all []string) {
	for _, secret := range secrets {
		inPath, _ := url.PathUnescape(secret)
		inQuery, _ := url.QueryUnescape(secret)
		for _, form := range []string{secret, inPath, inQuery} {
			if len(form) >= minSecret {
				all = append(all, form, url.PathEscape(form), url.QueryEscape(form))
			}
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}
