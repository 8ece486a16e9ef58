package configfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const (
	maxNameLength      = 128
	largestMessageSize = 1 << 30
)

var (
	scopes    = []config.Scope{config.ScopeWorkspace, config.ScopeGlobal, config.ScopeSession}
	protocols = []config.Protocol{config.ProtocolAuto, config.ProtocolLegacy, config.ProtocolModern}
)

// A problem is a broken rule. Its key lets the loader point at a line.
type problem struct{ key, complaint string }

func (p problem) Error() string { return p.key + " " + p.complaint }

type problems []problem

func (p *problems) addIf(broken bool, key, complaint string) {
	if broken {
		*p = append(*p, problem{key, complaint})
	}
}

func (p *problems) checkName(key, name string) {
	if err := checkName(name); err != nil {
		*p = append(*p, problem{key, err.Error()})
	}
}

// Validate holds a Config written in Go to the rules that [Load] applies to a
// file, and returns all problems joined. It does not check transport settings.
func Validate(c *config.Config) error {
	var errs []error
	report := func(where string, found problems) {
		for _, p := range found {
			errs = append(errs, fmt.Errorf("%s: %w", where, p))
		}
	}
	if c.Listener != nil {
		report("listener", listenerProblems(*c.Listener))
	}
	report("budget", budgetProblems(c.Budget))
	declared := map[string]bool{}
	for _, p := range c.Plugins {
		found := pluginProblems(p)
		found.addIf(declared[p.Name], "name", "is taken by another plugin")
		declared[p.Name] = true
		report(fmt.Sprintf("plugin %q", p.Name), found)
	}
	var taken roster
	for _, s := range c.Servers {
		report(fmt.Sprintf("server %q", s.Label), serverProblems(s))
		errs = append(errs, taken.add(s))
	}
	for i, p := range c.Profiles {
		report(fmt.Sprintf("profile %q", p.Name), profileProblems(p, c.Profiles[:i]))
	}
	for i, s := range c.Secrets {
		report(fmt.Sprintf("secret %q", s.Name), secretProblems(s, c.Secrets[:i]))
	}
	return errors.Join(errs...)
}

// checkName is the rule for names that appear in URLs, logs and file names.
func checkName(name string) error {
	switch {
	case strings.Trim(name, ". ") == "":
		return errors.New("must not be empty, or only dots and spaces")
	case len(name) > maxNameLength:
		return fmt.Errorf("must be at most %d bytes long", maxNameLength)
	case strings.ContainsAny(name, `/\`):
		return errors.New("must not hold a slash or backslash; use a dash")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return errors.New("must not hold control or invisible characters")
	}
	return nil
}

func serverProblems(s config.Server) (found problems) {
	found.checkName("label", s.Label)
	if s.Name != "" {
		found.checkName("name", s.Name)
	}
	if s.Tools.Prefix != "" {
		found.checkName("prefix", s.Tools.Prefix)
	}
	s = s.WithDefaults()
	const negative = "must not be negative"
	found.addIf(!HasTransport(s), "transport", "is required")
	found.addIf(slices.ContainsFunc(s.Workspaces, func(dir string) bool { return !filepath.IsAbs(dir) }), "workspaces", "must be absolute paths")
	found.addIf(!slices.Contains(scopes, s.Scope), "scope", "must be "+printable.OneOf(scopes))
	found.addIf(!slices.Contains(protocols, s.Protocol), "protocol", "must be "+printable.OneOf(protocols))
	found.addIf(s.ConnectTimeout < 0, "connect_timeout", negative)
	found.addIf(s.Timeout < 0, "timeout", negative)
	found = append(found, sharingProblems(s)...)
	found.addIf(s.MaxConcurrentCalls < 0, "max_concurrent_calls", negative)
	found.addIf(s.MaxMessageSize < 0 || s.MaxMessageSize > largestMessageSize, "max_message_size", "must be between 0 and 1 GiB")
	found.addIf(s.Lifecycle.IdleTimeout < 0, "idle_timeout", negative)
	found.addIf(s.Lifecycle.MaxLifetime < 0, "max_lifetime", negative)
	return found
}

func sharingProblems(s config.Server) (found problems) {
	found.addIf(s.InheritEnv && s.Scope != config.ScopeSession, "inherit_env", `needs scope = "session", or one client's variables would serve another; name them in pass_env instead`)
	return found
}

func pluginProblems(p config.Plugin) (found problems) {
	found.checkName("name", p.Name)
	found.addIf(slices.Contains(builtInTransports, p.Name), "name", "is that of a built-in transport; choose another")
	found.addIf(p.Command == "", "command", "is required: give the plugin's program")
	digest, err := hex.DecodeString(p.SHA256)
	found.addIf(p.SHA256 != "" && (err != nil || len(digest) != sha256.Size), "sha256", "must be 64 hexadecimal digits, as sha256sum prints them")
	return found
}

func listenerProblems(l config.Listener) (found problems) {
	host, port, err := net.SplitHostPort(cmp.Or(l.Address, config.DefaultAddress))
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	loopback := strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	found.addIf(err != nil, "address", fmt.Sprintf("must be a host and a port, such as %q", config.DefaultAddress))
	found.addIf(err == nil && l.NoAuth && !loopback, "auth", `may be "none" only on a loopback address; use "token", or listen on 127.0.0.1`)
	found.addIf(l.NoAuth && l.Token != "", "token", `would not be checked, because auth is "none"; remove one of the two`)
	found.addIf(strings.ContainsFunc(l.Token, func(r rune) bool { return r <= ' ' || r > '~' }), "token", "must be printable ASCII with no spaces")
	found.addIf(slices.ContainsFunc(l.AllowedHosts, notHost), "allowed_hosts", `must hold host names with no scheme or path, such as "mcp.example.com"`)
	found.addIf(slices.ContainsFunc(l.AllowedOrigins, notOrigin), "allowed_origins", `must hold origins with no path or final slash, such as "https://app.example.com"`)
	found.addIf(l.TLSCert != "" && l.TLSKey == "", "tls_cert", "needs a tls_key beside it")
	found.addIf(l.TLSKey != "" && l.TLSCert == "", "tls_key", "needs a tls_cert beside it")
	return found
}

func notHost(host string) bool { return host == "" || strings.ContainsAny(host, "/ ") }

func notOrigin(origin string) bool {
	u, err := url.Parse(origin)
	return err != nil || u.Host == "" || !strings.EqualFold(origin, u.Scheme+"://"+u.Host)
}

// A roster finds servers that users or clients could not tell apart.
type roster struct {
	labels map[string]bool
	// owners holds labels. A server for all clients has the empty folder.
	owners map[claim]string
}

type claim struct{ name, folder string }

func (r *roster) add(s config.Server) error {
	if r.labels == nil {
		r.labels, r.owners = map[string]bool{}, map[claim]string{}
	}
	if r.labels[s.Label] {
		return fmt.Errorf("two servers have the label %q; rename or remove one", s.Label)
	}
	r.labels[s.Label] = true
	if s.Disabled {
		return nil
	}
	folders := s.Workspaces
	if len(folders) == 0 {
		folders = []string{""}
	}
	for _, folder := range folders {
		c := claim{cmp.Or(s.Name, s.Label), filepath.Clean(folder)}
		if owner, taken := r.owners[c]; taken && owner != s.Label {
			return fmt.Errorf("servers %q and %q have the same name for the same clients; rename one, or give them different workspaces", owner, s.Label)
		}
		r.owners[c] = s.Label
	}
	return nil
}
