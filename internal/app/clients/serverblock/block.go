// Package serverblock writes clients' entries as server blocks, and adds them to a
// configuration file.
package serverblock

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
)

// errRelativeCommand reports a command that a configuration cannot name.
var errRelativeCommand = errors.New("its command is relative to whichever folder the client has open; give its full path")

// A Block is a server's settings, without a label yet.
type Block struct {
	// Notes name what could not be carried over as it was.
	Notes []string

	entry *dialect.Entry
	layout
}

// New converts an entry that has no Err.
func New(e *dialect.Entry, policy Policy) (*Block, error) {
	b := &Block{entry: e}
	if e.Off != "" {
		b.set("enabled", "false")
	}
	if e.Project != "" {
		b.quotedList("workspaces", []string{e.Project})
	}
	if policy.Clients != nil {
		b.quotedList("clients", policy.Clients)
	}
	b.set("scope", quote(string(policy.Scope)))
	if e.Inherits && policy.Scope == config.ScopeSession {
		b.set("inherit_env", "true")
	}
	b.duration("connect_timeout", e.ConnectTimeout)
	b.duration("timeout", e.Timeout)
	b.duration("keepalive_interval", e.Keepalive)
	if e.Serial {
		b.set("max_concurrent_calls", "1")
	}
	b.add("")
	if e.IsRemote() {
		b.remote()
	} else if err := b.local(); err != nil {
		return nil, err
	}
	b.lifecycle(policy)
	b.tools()
	return b, b.check()
}

func (b *Block) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.Notes, note) {
		b.Notes = append(b.Notes, note)
	}
}

func (b *Block) duration(key string, d time.Duration) {
	if d > 0 {
		b.set(key, quote(Duration(d)))
	}
}

func (b *Block) local() error {
	e := b.entry
	cwd, command := within(e.Project, b.resolve(e.Cwd)), b.resolve(e.Command)
	if isRelative(cwd) {
		if len(cwd) == 1 && cwd[0].Value == "." {
			cwd = nil
		} else {
			cwd = append([]dialect.Part{{Kind: dialect.Workspace}, {Value: "/"}}, cwd...)
		}
	}
	if isRelative(command) && strings.ContainsAny(command[0].Value+e.Command.Written, `/`+string(filepath.Separator)) {
		if cwd != nil {
			command = slices.Concat(cwd, []dialect.Part{{Value: "/"}}, command)
		} else if command = within(e.Project, command); isRelative(command) {
			return errRelativeCommand
		}
	}

	b.open("transport " + quote(config.StdioWatchdog))
	b.set("command", expression(command))
	var args []string
	words := e.Words()
	for i, arg := range e.Args {
		args = append(args, expression(b.resolve(arg)))
		b.noteSecret("args", arg, redact.Word(words, i+1))
	}
	if len(args) > 0 {
		b.list("args", args)
	}
	if cwd != nil {
		b.set("cwd", expression(cwd))
	}
	b.path("env_file", e.EnvFile)
	passed := slices.DeleteFunc(slices.Concat(e.PassEnv, containerVariables(words)), func(name string) bool {
		return slices.ContainsFunc(e.Env, func(v dialect.Pair) bool { return v.Name == name })
	})
	slices.Sort(passed)
	if len(passed) > 0 {
		b.quotedList("pass_env", slices.Compact(passed))
	}
	b.pairs("env", e.Env)
	if e.Sandbox != nil {
		b.sandbox(e.Sandbox)
	}
	b.end()
	return nil
}

func (b *Block) remote() {
	e := b.entry
	b.open("transport " + quote(config.RemoteHTTP))
	b.text("url", e.URL)
	if e.SSE {
		b.set("sse", "true")
	}
	b.path("header_file", e.HeaderFile)
	b.path("ca_file", e.CAFile)
	b.path("client_cert", e.ClientCert)
	b.path("client_key", e.ClientKey)
	b.pairs("headers", e.Headers)
	if e.OAuth != nil {
		b.oauth(e.OAuth)
	}
	b.end()
}

func (b *Block) oauth(login *dialect.OAuth) {
	b.notef("the client's login is not carried over; run mcpherd login")
	b.open("oauth")
	b.text("account", login.Account)
	b.text("grant", login.Grant)
	b.text("client_id", login.ClientID)
	b.text("client_secret", login.ClientSecret)
	b.text("client_metadata_url", login.ClientMetadataURL)
	if len(login.Scopes) > 0 {
		b.quotedList("scopes", login.Scopes)
	}
	b.text("resource", login.Resource)
	b.text("redirect_host", login.RedirectHost)
	if login.RedirectPort > 0 {
		b.set("redirect_port", strconv.Itoa(login.RedirectPort))
	}
	b.text("redirect_path", login.RedirectPath)
	if login.AllowHTTP {
		b.set("allow_http", "true")
	}
	if login.AssumePKCE {
		b.set("assume_pkce", "true")
	}
	if login.NoResource {
		b.set("send_resource", "false")
	}
	if login.UseIDToken {
		b.set("use_id_token", "true")
	}
	b.pairs("auth_params", login.AuthParams)
	b.end()
}

func (b *Block) lifecycle(policy Policy) {
	b.add("")
	b.open("lifecycle")
	if policy.IdleTimeout == 0 {
		b.set("idle_timeout", "0 # off")
	}
	b.duration("idle_timeout", policy.IdleTimeout)
	b.duration("max_lifetime", b.entry.MaxLifetime)
	if policy.RestartNotice {
		b.set("restart_notice", "true")
	}
	b.end()
}

func (b *Block) tools() {
	e := b.entry
	if e.Include == nil && len(e.Exclude) == 0 {
		return
	}
	b.add("")
	b.open("tools")
	if e.Include != nil {
		b.quotedList("include", e.Include)
	}
	if len(e.Exclude) > 0 {
		b.quotedList("exclude", e.Exclude)
	}
	b.end()
}

func (b *Block) text(key string, text dialect.Text) {
	if text.Given() {
		b.set(key, expression(b.resolve(text)))
		b.noteSecret(key, text, redact.Name(key) || redact.Value(text.Written))
	}
}

// path takes a relative one to start from the project, or else from the file.
func (b *Block) path(key string, text dialect.Text) {
	if text.Given() {
		b.set(key, expression(within(filepath.Dir(b.entry.File), within(b.entry.Project, b.resolve(text)))))
	}
}

func (b *Block) pairs(key string, pairs []dialect.Pair) {
	if len(pairs) == 0 {
		return
	}
	b.open(key + " =")
	for _, pair := range slices.SortedFunc(slices.Values(pairs), func(a, b dialect.Pair) int { return strings.Compare(a.Name, b.Name) }) {
		value := expression(b.resolve(pair.Value))
		if pair.Optional {
			value = strings.TrimSuffix(value, ")") + ", null)"
		}
		b.set(mapKey(pair.Name), value)
		b.noteSecret(key+"."+pair.Name, pair.Value, redact.Name(pair.Name) || redact.Value(pair.Value.Written))
	}
	b.end()
}

func (b *Block) noteSecret(where string, text dialect.Text, likely bool) {
	if likely && !slices.ContainsFunc(text.Parts, func(p dialect.Part) bool { return p.Kind != dialect.Literal }) {
		b.notef("%s seems to hold a secret, which is now in the HCL too; secret(\"NAME\") would keep it out", where)
	}
}
