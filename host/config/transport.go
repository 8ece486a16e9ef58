package config

import (
	"cmp"
	"encoding/json"

	"github.com/mcpherd/mcpherd/internal/builtin"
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
	// called for each client, with that client's environment.
	Settings(env LookupEnv) (json.RawMessage, error)
}

// LookupEnv reads a variable, as os.LookupEnv does.
type LookupEnv func(name string) (value string, ok bool)

// Stdio is a server that runs as a local process.
type Stdio struct {
	// Direct chooses stdio-direct instead of stdio-watchdog.
	Direct       bool              `json:"-"`
	Command      string            `json:"command"`
	Args         []string          `json:"args,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	EnvFile      string            `json:"env_file,omitempty"`
	PassEnv      []string          `json:"pass_env,omitempty"`
	Cwd          string            `json:"cwd,omitempty"`
	MalwareCheck bool              `json:"malware_check,omitempty"`
	Spare        []string          `json:"spare,omitempty"`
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
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Plugin implements [Transport].
func (HTTP) Plugin() string { return RemoteHTTP }

// Settings implements [Transport].
func (h HTTP) Settings(LookupEnv) (json.RawMessage, error) { return json.Marshal(h) }

// Custom is a server behind any transport, with settings given as JSON.
type Custom struct {
	Name string
	JSON json.RawMessage
}

// Plugin implements [Transport].
func (c Custom) Plugin() string { return c.Name }

// Settings implements [Transport].
func (c Custom) Settings(LookupEnv) (json.RawMessage, error) {
	return json.RawMessage(cmp.Or(string(c.JSON), "{}")), nil
}
