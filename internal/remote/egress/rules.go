// Package egress is a sandbox's only way out: an HTTP proxy for the hosts that it
// lists, and a relay for its ports of this machine.
package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

const (
	anyHost   = "*"
	localhost = "localhost"
)

// hostName matches a name in lower case, of the length that DNS allows.
var hostName = lazy.Regexp(`^[a-z0-9_][a-z0-9_.-]{0,252}$`)

// A target is a host and a port. An address is in its shortest form.
type target struct {
	host string
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

// parseTarget reads HOST or HOST:PORT. It leaves a name unchecked.
func parseTarget(text string) (t target, err error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return t, errors.New("its port must be a number from 1 to 65535")
	} else {
		t.port = uint16(number)
	}
	t.host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(t.host); err == nil {
		t.host = address.Unmap().WithZone("").String()
	}
	return t, nil
}

func (t target) address() (netip.Addr, bool) {
	address, err := netip.ParseAddr(t.host)
	return address, err == nil
}

func (t target) isValid() bool {
	_, isAddress := t.address()
	return isAddress || hostName().MatchString(t.host)
}

func (t target) isLoopback() bool {
	address, _ := t.address()
	return t.host == localhost || address.IsLoopback()
}

// A rule allows a host, or with "*." all below it, on one port or with 0 on any.
type rule struct {
	target
	// trusted lets the name lead to any address.
	trusted bool
}

func (r rule) matches(t target) bool {
	if r.port != 0 && r.port != t.port {
		return false
	}
	if _, isAddress := t.address(); isAddress {
		return r.host == t.host || r.host == localhost && (t.host == "127.0.0.1" || t.host == "::1")
	}
	suffix, wild := strings.CutPrefix(r.host, anyHost)
	return r.host == t.host || wild && strings.HasSuffix(t.host, suffix)
}

// Rules say where a sandbox may connect. The zero value allows nothing.
type Rules struct {
	// Open says that all of the network is allowed, so that no proxy is needed.
	Open  bool
	rules []rule
}

// Parse reads the entries of a network list.
func Parse(entries []string) (r Rules, err error) {
	for _, entry := range entries {
		t, err := parseTarget(entry)
		switch below, wild := strings.CutPrefix(t.host, "*."); {
		case entry == anyHost:
			r.Open = true
			continue
		case strings.Contains(entry, "/"):
			err = errors.New("it must be a host, and not a URL or a range")
		case err != nil:
		case (t.host != anyHost || t.port == 0) && !t.isValid() && (!wild || !hostName().MatchString(below)):
			err = errors.New(`it must be like "example.com", "*.example.com:443" or "10.0.0.5:80", in ASCII`)
		case t.isLoopback() && t.port == 0:
			err = errors.New(`it needs a port, as in "localhost:5432"`)
		}
		if err != nil {
			return r, fmt.Errorf("network has %.100q: %w", entry, err)
		}
		r.rules = append(r.rules, rule{target: t})
	}
	return r, nil
}

// Trusting returns rules for hosts that the user's own settings name, as HOST:PORT,
// and that may therefore be on a private network. It skips what is no host.
func Trusting(hosts []string) (r Rules) {
	for _, host := range hosts {
		if t, err := parseTarget(host); err == nil && t.isValid() && t.port != 0 {
			r.rules = append(r.rules, rule{target: t, trusted: true})
		}
	}
	return r
}

// Closed reports whether nothing is allowed.
func (r Rules) Closed() bool { return !r.Open && len(r.rules) == 0 }

// Loopback lists the ports of this machine that are allowed.
func (r Rules) Loopback() (ports []netip.AddrPort) {
	for _, rule := range r.rules {
		switch address, _ := rule.address(); {
		case address.IsLoopback():
			ports = append(ports, netip.AddrPortFrom(address, rule.port))
		case rule.host == localhost:
			ports = append(ports, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), rule.port), netip.AddrPortFrom(netip.IPv6Loopback(), rule.port))
		}
	}
	slices.SortFunc(ports, netip.AddrPort.Compare)
	return slices.Compact(ports)
}

func (r Rules) allow(t target) bool {
	return slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.matches(t) })
}

// allowAddress reports whether an allowed target may lead to this address. Whoever
// owns a name can point it at the user's own machine or network.
func (r Rules) allowAddress(t target, address netip.Addr) bool {
	return isPublic(address) || r.allow(target{address.String(), t.port}) ||
		slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.trusted && rule.matches(t) })
}

func isPublic(address netip.Addr) bool {
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) { // NAT64
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	// These are this host, carriers' and VPNs' shared space, and reserved ranges.
	for _, prefix := range []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "fec0::/10"} {
		if netip.MustParsePrefix(prefix).Contains(address) {
			return false
		}
	}
	return address.IsGlobalUnicast() && !address.IsPrivate()
}

func (r Rules) lists(t target) bool {
	return slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.target == t })
}
