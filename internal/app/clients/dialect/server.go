package dialect

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

const maxKeys = 1000

// readEntry fills in an entry from its Node. It knows every client's keys in
// every file, since people paste entries from one client into another.
func readEntry(e *Entry) {
	if !e.Node.Is(document.Map) || len(e.Node.Children) > maxKeys {
		e.Err = errors.New("it is not a server's settings")
		return
	}
	r := &reader{Entry: e}
	if off := r.flag("disabled", false); !r.flag("enabled", true) || off {
		e.Off = "it is turned off"
	}
	r.transport()
	r.limits()
	r.filters()
	e.Confined = r.confinement()
	e.Debugged = len(e.Node.Get("dev").Members()) > 0
	if e.Client == Zed {
		r.take("source")
	}
	e.Unread = r.unread(nil)
}

// confinement returns the key by which the client runs the server in a sandbox or
// on another machine.
func (r *reader) confinement() string {
	switch {
	case r.flag("sandboxEnabled", false):
		return "sandboxEnabled"
	case len(r.take("sandbox").Members()) > 0:
		return "sandbox"
	case r.Node.Get("remote").Is(document.Bare) && r.flag("remote", false):
		return "remote"
	}
	for _, key := range []string{"environment_id", "experimental_environment"} {
		if place := r.take(key).Scalar(); place != "" && place != "local" {
			return key
		}
	}
	return ""
}

func (r *reader) transport() {
	r.Keys = Keys{Command: []string{"command"}, Args: []string{"args"}, Env: []string{r.first("env", "environment")}}
	switch command := r.Node.Get("command"); {
	case command.Is(document.Map):
		r.Keys = Keys{Command: []string{"command", "path"}, Args: []string{"command", "args"}, Env: []string{"command", "env"}}
	case r.Client == OpenCode:
		r.Keys.Args, r.Keys.Env = nil, []string{r.first("environment", "env")}
	case command.Is(document.List):
		r.Keys.Args = nil
	}
	kindKey := r.first("type", "transport", "transportType")
	kind := strings.ToLower(r.take(kindKey).Scalar())
	if kind != "" {
		r.Keys.Kind = kindKey
	}
	urlKey := r.first("httpUrl", "serverUrl", "url")
	switch strings.NewReplacer("-", "", "_", "").Replace(kind) {
	case "stdio", "local":
		r.local()
	case "http", "streamablehttp", "remote", "sse":
		r.SSE = kind == "sse"
		r.remote(urlKey)
	case "":
		if command := r.Node.Get("command"); r.Node.Get(urlKey).Given() && command.Scalar() == "" && !command.Is(document.List, document.Map) {
			r.remote(urlKey)
		} else {
			r.local()
		}
	case "ws", "websocket":
		r.fail([]string{kindKey}, "is WebSocket, which needs a transport plugin")
	default:
		r.fail([]string{kindKey}, "is none of stdio, http and sse")
	}
}

func (r *reader) local() {
	var words []Text
	if r.Node.Get(r.Keys.Command...).Is(document.List) {
		words = r.list(r.Keys.Command...)
	} else {
		words = []Text{r.text(r.Keys.Command...)}
	}
	if r.Keys.Args != nil {
		words = append(words, r.list(r.Keys.Args...)...)
	}
	if len(words) == 0 || strings.TrimSpace(words[0].Written) == "" {
		r.Err = cmp.Or(r.Err, errors.New("it has no command or URL; an extension or another file may supply it"))
		return
	}
	if r.Client == Cursor && len(words) == 1 {
		words = splitCommand(words[0])
	}
	if r.Client == VSCode {
		for i, word := range words {
			words[i] = untilde(word)
		}
	}
	r.Command, r.Args = words[0], words[1:]
	r.Env, r.EnvFile, r.Cwd = r.pairs(r.Keys.Env...), r.setting("envFile"), r.setting("cwd")
	for _, item := range r.children([]string{"env_vars"}, document.List) {
		if name := cmp.Or(item.Text, item.Get("name").Scalar()); name != "" {
			r.PassEnv = append(r.PassEnv, name)
		}
	}
}

// untilde spells a leading ~ as the variable that VS Code takes it for. Unlike the
// ~, that keeps its meaning in any key of an entry.
func untilde(word Text) Text {
	rest, found := strings.CutPrefix(word.Written, "~")
	if !found || rest != "" && rest[0] != '/' && rest[0] != '\\' {
		return word
	}
	spelled := VSCode.Parse("${userHome}" + rest)
	spelled.Path = word.Path
	return spelled
}

// splitCommand reads "npx -y server" as Cursor does, unless it may be one path.
func splitCommand(command Text) (words []Text) {
	fields := strings.Fields(command.Written)
	if len(fields) == 1 || strings.ContainsAny(fields[0], `/\$`) || strings.ContainsAny(command.Written, `"'`) {
		return []Text{command}
	}
	for _, field := range fields {
		words = append(words, Cursor.Parse(field))
	}
	return words
}

func (r *reader) remote(urlKey string) {
	before := len(r.read)
	r.URL = r.setting(urlKey)
	if !r.URL.Given() {
		r.fail([]string{urlKey}, "is missing")
	} else if strings.HasPrefix(r.URL.Written, "ws") {
		r.fail([]string{urlKey}, "is WebSocket, which needs a transport plugin")
	}
	r.Headers = r.pairs(r.first("headers", "http_headers"))
	for _, header := range r.pairs("env_http_headers") {
		r.Headers = append(r.Headers, Pair{Name: header.Name, Value: Env(header.Value.Written), Optional: true})
	}
	if token := r.setting("bearer_token_env_var"); token.Given() {
		bearer := Text{Parts: []Part{{Value: "Bearer "}, {Kind: Variable, Value: token.Written}}}
		r.Headers = append(r.Headers, Pair{Name: "Authorization", Value: bearer})
	}
	r.ClientCert, r.ClientKey = r.setting("client_cert"), r.setting("client_key")
	if verify := r.Node.Get("ssl_verify"); verify.Is(document.String) && strings.ContainsAny(verify.Text, `/\.`) {
		r.CAFile = r.setting("ssl_verify")
	}
	r.login()
	for _, path := range r.read[before:] {
		if !slices.Contains(r.Keys.Remote, path[0]) {
			r.Keys.Remote = append(r.Keys.Remote, path[0])
		}
	}
}

func (r *reader) login() {
	key := r.first("oauth", "auth")
	if node := r.Node.Get(key); node.Scalar() == "false" || node.Get("enabled").Scalar() == "false" {
		r.take(key)
		return
	}
	if r.Node.Get("auth").Scalar() == "oauth" {
		r.take("auth")
	} else if !r.Node.Get(key).Is(document.Map) {
		return
	}
	member := func(names ...string) []string {
		i := slices.IndexFunc(names, func(name string) bool { return r.Node.Get(key, name).Given() })
		return []string{key, names[max(i, 0)]}
	}
	r.take(key, "enabled")
	r.OAuth = &OAuth{
		ClientID:     r.setting(member("clientId", "client_id", "CLIENT_ID")...),
		ClientSecret: r.setting(member("clientSecret", "client_secret", "CLIENT_SECRET")...),
		Scopes:       strings.Fields(strings.Join(r.names(member("scopes", "scope")...), " ")),
	}
	r.OAuth.RedirectPort, _ = strconv.Atoi(r.take(member("callbackPort", "redirect_port")...).Scalar())
}

func (r *reader) limits() {
	if r.Client == OpenCode {
		r.duration(&r.ConnectTimeout, r.Client.timeUnit(), "timeout")
	}
	r.duration(&r.Timeout, r.Client.timeUnit(), "timeout")
	r.duration(&r.Timeout, time.Second, "tool_timeout_sec")
	r.duration(&r.ConnectTimeout, time.Millisecond, "startup_timeout_ms")
	r.duration(&r.ConnectTimeout, time.Second, "startup_timeout_sec")
	r.duration(&r.ConnectTimeout, time.Second, "connect_timeout")
	r.duration(&r.Keepalive, time.Second, "keepalive_interval")
	// The second place wins.
	for _, place := range [][]string{{"lifecycle"}, nil} {
		if idle := new(time.Duration); r.duration(idle, time.Second, append(place, "idle_timeout_seconds")...) {
			r.IdleTimeout = idle
		}
		r.duration(&r.MaxLifetime, time.Second, append(place, "max_lifetime_seconds")...)
	}
	r.Serial = r.Client == Hermes && !r.flag("supports_parallel_tool_calls", false)
}

func (r *reader) filters() {
	if r.Client != Hermes {
		r.Include = r.names(r.first("includeTools", "enabled_tools"))
		r.Exclude = r.names(r.first("excludeTools", "disabled_tools", "disabledTools"))
		return
	}
	// In Hermes an include list wins, and an empty one is none.
	if include, exclude := r.names("tools", "include"), r.names("tools", "exclude"); len(include) > 0 {
		r.Include = include
	} else {
		r.Exclude = exclude
	}
}
