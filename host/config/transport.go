package config

import (
	"cmp"
	"encoding/json"

	"github.com/mcpherd/mcpherd/internal/base/builtin"
)

// The names of the built-in transports.
const (
	StdioDirect   = builtin.StdioDirect
	StdioWatchdog = builtin.StdioWatchdog
	RemoteHTTP    = builtin.HTTP
)

// A Transport names a plugin and holds its settings.
type Transport interface {
	// Plugin is the name of a built-in transport or of a [Plugin].
	Plugin() string
	// Settings returns a JSON object that fits the plugin's schema. It is
	// called for each client, with that client's environment, and with an empty
	// one when a host is given the configuration.
	Settings(env LookupEnv) (json.RawMessage, error)
}

// LookupEnv reads a variable, as os.LookupEnv does.
type LookupEnv func(name string) (value string, ok bool)

// Stdio is a server that runs as a local process.
type Stdio struct {
	// Direct chooses stdio-direct instead of stdio-watchdog.
	Direct bool `json:"-"`
	// Command is required. It is a path, or a name to look for on PATH.
	Command string   `json:"command"`
	Args    []string `json:"args,omitempty"`
	// Env holds variables to set, and EnvFile names a file of NAME=value lines.
	Env     map[string]string `json:"env,omitempty"`
	EnvFile string            `json:"env_file,omitempty"`
	// PassEnv are globs for the client's variables to pass on. With none, the
	// server gets only a safe list of them.
	PassEnv []string `json:"pass_env,omitempty"`
	// Cwd is the folder to run in. If it is empty, that is the client's workspace,
	// or the host's own folder for a server that has none.
	Cwd string `json:"cwd,omitempty"`
	// MalwareCheck asks OSV about an npx, uvx or pipx package before it starts.
	MalwareCheck bool `json:"malware_check,omitempty"`
	// KeepLauncher runs npx, pnpm dlx or uvx at every start, instead of its package.
	KeepLauncher bool `json:"keep_launcher,omitempty"`
	// Spare are globs for helpers that may outlive the server. It does not go
	// with Direct.
	Spare []string `json:"spare,omitempty"`
	// Sandbox, if set, confines the server. It goes with neither Direct nor Spare.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
}

// A Sandbox lists what a server may reach, beyond the system's folders, its own
// program and a private home. Such a server never inherits the whole environment.
type Sandbox struct {
	// Read and Write are files and folders. A relative one starts from the server's.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Network holds hosts, such as "*.example.com:443" or "localhost:5432". "*" is all.
	Network []string `json:"network,omitempty"`
	// AcceptLandlockOnly runs the server, with gaps, on a Linux that denies namespaces.
	AcceptLandlockOnly bool `json:"accept_landlock_only,omitempty"`
	// Trace names each path that is refused, on Linux. It slows the server.
	Trace bool `json:"trace,omitempty"`
}

// Plugin implements [Transport].
func (s Stdio) Plugin() string {
	if s.Direct {
		return StdioDirect
	}
	return StdioWatchdog
}

// Settings implements [Transport].
func (s Stdio) Settings(LookupEnv) (json.RawMessage, error) { return json.Marshal(s) }

// HTTP is a remote server.
type HTTP struct {
	// URL is required. Headers are sent with each request to it.
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	// HeaderFile names a file with more of them, as lines of "Name: value".
	HeaderFile string `json:"header_file,omitempty"`
	// SSE says whether the server speaks the old HTTP+SSE. Nil detects it.
	SSE *bool `json:"sse,omitempty"`
	// CAFile names PEM authorities to trust beside the system's.
	CAFile string `json:"ca_file,omitempty"`
	// ClientCert names a PEM file, which holds the key too unless ClientKey does.
	ClientCert string `json:"client_cert,omitempty"`
	ClientKey  string `json:"client_key,omitempty"`
	// OAuth is not used if Headers has Authorization.
	OAuth OAuth `json:"oauth,omitzero"`
	// LoginCommand is what a user who must log in is told to run, in place of
	// "mcpherd login" and the server's name. It has no HCL key.
	LoginCommand string `json:"login_command,omitempty"`
}

// OAuth steers the login to a remote server. Most servers need none of it.
type OAuth struct {
	// ClientID and ClientSecret are those of a client registered beforehand.
	ClientID     string `json:"client_id,omitempty"`
	ClientSecret string `json:"client_secret,omitempty"`
	// ClientMetadataURL is the address of a client ID metadata document.
	ClientMetadataURL string `json:"client_metadata_url,omitempty"`
	// Issuer is the only authorization server to accept.
	Issuer string   `json:"issuer,omitempty"`
	Scopes []string `json:"scopes,omitempty"`
	// Grant is "authorization_code", the default, "device_code" or "client_credentials".
	Grant string `json:"grant,omitempty"`
	// RedirectPort is where a login waits for the browser; any free port if 0.
	RedirectPort int `json:"redirect_port,omitempty"`
	// RedirectHost and RedirectPath complete that address. They are 127.0.0.1
	// and /callback if empty.
	RedirectHost string `json:"redirect_host,omitempty"`
	RedirectPath string `json:"redirect_path,omitempty"`
	// Account is any name. Servers with one URL share a login unless it differs.
	Account string `json:"account,omitempty"`

	// AllowHTTP lets tokens go to a URL that is http and not on this machine.
	AllowHTTP bool `json:"allow_http,omitempty"`
	// AssumePKCE accepts an authorization server that does not say it has S256.
	AssumePKCE bool `json:"assume_pkce,omitempty"`
	// AuthParams are added to the request that starts a login.
	AuthParams map[string]string `json:"auth_params,omitempty"`
	// Resource replaces the resource that tokens are asked for.
	Resource string `json:"resource,omitempty"`
	// SendResource says whether to name a resource at all. Nil means true.
	SendResource *bool `json:"send_resource,omitempty"`
	// UseIDToken sends the server OpenID's ID token in place of the access token.
	UseIDToken bool `json:"use_id_token,omitempty"`
}

// Plugin implements [Transport].
func (HTTP) Plugin() string { return RemoteHTTP }

// Settings implements [Transport].
func (h HTTP) Settings(LookupEnv) (json.RawMessage, error) { return json.Marshal(h) }

// Custom is a server behind any transport, with settings given as JSON.
type Custom struct {
	// Name is that of a built-in transport or of a [Plugin].
	Name string
	// JSON is an object that fits its schema; {} if empty. It is what the plugin
	// gets, so a duration is whole nanoseconds and a size is whole bytes.
	JSON json.RawMessage
}

// Plugin implements [Transport].
func (c Custom) Plugin() string { return c.Name }

// Settings implements [Transport].
func (c Custom) Settings(LookupEnv) (json.RawMessage, error) {
	return json.RawMessage(cmp.Or(string(c.JSON), "{}")), nil
}
