package remote

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// ParseURL quotes nothing of a wrong URL, in which a secret could be anywhere.
func ParseURL(text string) (*url.URL, error) {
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

// SameOrigin compares scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && portOf(a) == portOf(b)
}

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// IsLoopback reports whether a URL leads to this machine.
func IsLoopback(u *url.URL) bool { return isLoopbackHost(u.Hostname()) }

func isLoopbackHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || isLocalName(host)
}

func isLocalName(host string) bool {
	return strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(host, ".")), ".localhost")
}

// IsSecure reports whether a secret may be sent to a URL.
func IsSecure(u *url.URL) bool {
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && IsLoopback(u)
}
