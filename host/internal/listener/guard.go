package listener

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/glob"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// A guard keeps out web pages, and whoever lacks the token.
type guard struct {
	config.Listener
	digest [sha256.Size]byte // of the token
}

func newGuard(settings config.Listener) guard {
	return guard{Listener: settings, digest: sha256.Sum256([]byte(settings.Token))}
}

// check reports whether the request is done with: refused, or a preflight.
func (g guard) check(w http.ResponseWriter, r *http.Request) (done bool, err error) {
	if !g.allowsHost(r.Host) {
		return true, refuse(http.StatusForbidden, "the host %.100q is not in the listener's allowed_hosts", r.Host)
	}
	if origins := r.Header["Origin"]; len(origins) > 0 {
		if len(origins) > 1 || !g.allowsOrigin(origins[0]) {
			return true, refuse(http.StatusForbidden, "the origin %.100q is not in the listener's allowed_origins", origins[0])
		}
		if allowCrossOrigin(w, r) {
			return true, nil
		}
	}
	if !g.NoAuth && !g.hasToken(r) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mcpherd"`)
		return true, refuse(http.StatusUnauthorized, "send the listener's token, as Authorization: Bearer <token>")
	}
	return false, nil
}

// allowsHost admits any address: DNS rebinding needs a name.
func (g guard) allowsHost(hostport string) bool {
	name := hostname(hostport)
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" || name != "" && name == hostname(g.Address) {
		return true
	}
	return slices.ContainsFunc(g.AllowedHosts, func(allowed string) bool {
		allowed = strings.ToLower(allowed)
		return glob.Match(allowed, name) || allowed == strings.ToLower(hostport)
	})
}

func hostname(hostport string) string {
	if host, _, err := net.SplitHostPort(hostport); err == nil {
		hostport = host
	}
	return strings.ToLower(strings.Trim(hostport, "[]"))
}

func (g guard) allowsOrigin(origin string) bool {
	if slices.ContainsFunc(g.AllowedOrigins, func(allowed string) bool { return strings.EqualFold(allowed, origin) }) {
		return true
	}
	parsed, err := url.Parse(origin)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return address.IsLoopback() || strings.EqualFold(parsed.Hostname(), "localhost")
}

// allowCrossOrigin lets an allowed page read our answers, and reports whether
// the request was only a browser asking about that.
func allowCrossOrigin(w http.ResponseWriter, r *http.Request) (preflight bool) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", mcp.HeaderSession+", WWW-Authenticate")
	header.Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (g guard) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Digests are of one length, so the time taken tells nothing of the token's.
	got := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return g.Token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], g.digest[:]) == 1
}
