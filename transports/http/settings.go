package http

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// settings mirrors [Transport.Schema].
type settings struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

func parseSettings(raw json.RawMessage, log io.Writer) (*endpoint, error) {
	var s settings
	if err := json.Unmarshal(raw, &s); err != nil {
		return nil, fmt.Errorf("reading the http settings: %w", err)
	}
	address, urlErr := parseURL(s.URL)
	header, headerErr := parseHeaders(s.Headers)
	if err := errors.Join(urlErr, headerErr); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if isManaged(name) {
			header.Del(name)
			_, _ = fmt.Fprintf(log, "ignoring the header %s, which the transport sets itself\n", name)
		}
	}
	return newEndpoint(address, header, newPool()), nil
}

// parseURL quotes nothing of a wrong URL, in which a secret could be anywhere.
func parseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if scheme, _, _ := strings.Cut(strings.ToLower(text), "://"); scheme != "http" && scheme != "https" {
		return nil, errors.New("url must start with https:// or http://")
	}
	address, err := url.Parse(text)
	if _, ok := errors.AsType[url.EscapeError](err); ok {
		return nil, errors.New("url has a % that starts no valid escape; write it as %25")
	}
	if err != nil {
		return nil, errors.New("url has an invalid host or port, or a character that must be percent-encoded")
	}
	if address.Hostname() == "" {
		return nil, errors.New("url has no host")
	}
	if port, err := strconv.ParseUint(portOf(address), 10, 16); err != nil || port == 0 {
		return nil, errors.New("url has a port outside 1 to 65535")
	}
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	return address, nil
}

// parseHeaders trims each value, since a token read from a file ends in a newline.
func parseHeaders(values map[string]string) (http.Header, error) {
	header := make(http.Header, len(values))
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := strings.Trim(values[name], " \t\r\n")
		// What follows a bad character may be a value, as in "Name: secret".
		switch bad := strings.IndexFunc(name, func(r rune) bool { return !httpguts.IsTokenRune(r) }); {
		case name == "":
			errs = append(errs, errors.New("a header has an empty name"))
		case bad >= 0:
			errs = append(errs, fmt.Errorf("the header name that starts %q has the character %q, which is not allowed", name[:bad], []rune(name[bad:])[0]))
		case !httpguts.ValidHeaderFieldValue(value):
			errs = append(errs, fmt.Errorf("the value of the header %s has a line break or another control character", name))
		case header.Values(name) != nil:
			errs = append(errs, fmt.Errorf("the header %s is given twice; names ignore case", name))
		default:
			header.Set(name, value)
		}
	}
	return header, errors.Join(errs...)
}

// isManaged reports whether a header, by its canonical name, is one that would
// break the protocol if a user set it.
func isManaged(name string) bool {
	switch name {
	case "Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "Transfer-Encoding", "Upgrade",
		headerSession, headerRevision, headerLastEvent:
		return true
	}
	return false
}
