// Package config describes what a host serves. A [Config] is written as a Go
// value, or read from HCL by host.LoadConfig; in both, a zero field means the default.
package config

import (
	"cmp"
	"time"
)

// Config is a whole configuration.
type Config struct {
	// Listener is nil if there is no HTTP listener.
	Listener *Listener
	Plugins  []Plugin
	Servers  []Server
	Profiles []Profile
	Secrets  []Secret
	// Budget is zero if there is none.
	Budget Budget
	Record Record
}

// A Record is the mcpherd command's record of calls and memory. A host does not read it.
type Record struct {
	Disabled bool
}

// A Budget is for all of a host's servers together. Beyond it, those that are idle
// and have an idle timeout are stopped early. Set one field at most.
type Budget struct {
	// Memory is in bytes.
	Memory uint64
	// MemoryPercent is a share of the machine's memory, from 0 to 100.
	MemoryPercent float64
}

// A Listener is the Streamable HTTP endpoint.
type Listener struct {
	// Address is a host and port; [DefaultAddress] if empty.
	Address string
	// NoAuth turns the bearer token off, which only a loopback address allows.
	NoAuth bool
	// Token is the bearer token. If empty, one is generated and kept in the
	// state folder.
	Token string
	// AllowedHosts and AllowedOrigins are accepted beside the loopback ones.
	AllowedHosts   []string
	AllowedOrigins []string
	// TLSCert and TLSKey name PEM files. Without them it speaks plain HTTP.
	TLSCert string
	TLSKey  string
}

// A Plugin is a third-party transport.
type Plugin struct {
	// Name is what a server's [Transport] calls it.
	Name string
	// Command and Args run its program.
	Command string
	Args    []string
	// SHA256, if set, is the hex digest that the program must have.
	SHA256 string
}

// A Server is one MCP server.
type Server struct {
	// Label is unique in a configuration.
	Label string
	// Name is what clients see; the label if empty. Servers with different
	// Workspaces may have the same name.
	Name string
	// Disabled hides the server from all clients.
	Disabled bool
	// Transport is required: a [Stdio], an [HTTP] or a [Custom]. One from a file is none
	// of these, as it may differ between clients: use [Read] and [Edit].
	Transport Transport
	// Workspaces are the absolute folders whose clients see the server. If
	// there are none, all clients do.
	Workspaces []string
	// Clients are globs for the programs, such as "codex", whose files get an entry for
	// the server from the mcpherd command. Nil means all. A host does not read it.
	Clients []string
	// Eager starts the server without waiting for a call.
	Eager bool
	// Scope is [ScopeWorkspace] if empty.
	Scope Scope
	// Protocol is [ProtocolAuto] if empty.
	Protocol Protocol
	// InheritEnv gives the server its client's whole environment, not just the
	// safe list. It needs [ScopeSession]: a shared process must not get one
	// client's secrets.
	InheritEnv bool

	// ConnectTimeout bounds a start, from the spawn until it can serve. Zero
	// means [DefaultConnectTimeout].
	ConnectTimeout time.Duration
	// Timeout bounds a call. Progress renews it. Zero means [DefaultTimeout].
	Timeout time.Duration
	// KeepaliveInterval is the silence after which the server is pinged. Zero
	// means [DefaultKeepalive] for a remote transport and off for others;
	// negative means off.
	KeepaliveInterval time.Duration
	// MaxConcurrentCalls is unlimited if zero.
	MaxConcurrentCalls int
	// MaxMessageSize is in bytes. Zero means [DefaultMaxMessageSize].
	MaxMessageSize int

	Lifecycle Lifecycle
	Tools     Tools

	// Unusable, if set, is why the server cannot start, such as an unset
	// variable. It fails this server's calls and leaves the others alone.
	Unusable error
}

// Lifecycle holds the limits on a running server. Zero turns a limit off.
type Lifecycle struct {
	// IdleTimeout stops a server that has gone unused for this long.
	IdleTimeout time.Duration
	// MaxLifetime recycles a server of this age, once its calls have finished.
	MaxLifetime time.Duration
	// MaxMemory is in bytes, over the server's whole process tree.
	MaxMemory uint64
	// StopGrace is the time between TERM and KILL. Zero means
	// [DefaultStopGrace]; negative means none.
	StopGrace time.Duration
	// RestartNotice tells the model, in the first result after a restart,
	// that the server's earlier state is gone.
	RestartNotice bool
}

// A Scope says which clients share a server's process.
type Scope string

// The scopes.
const (
	// ScopeWorkspace is for clients with the same directory and roots.
	ScopeWorkspace Scope = "workspace"
	// ScopeGlobal is for all clients, wherever they are.
	ScopeGlobal Scope = "global"
	// ScopeSession gives each client a process of its own.
	ScopeSession Scope = "session"
)

// A Protocol says which era of MCP is spoken to a server.
type Protocol string

// The protocols.
const (
	// ProtocolAuto finds out which era the server speaks.
	ProtocolAuto Protocol = "auto"
	// ProtocolLegacy is revision 2025-11-25 and those before it.
	ProtocolLegacy Protocol = "legacy"
	// ProtocolModern is revision 2026-07-28.
	ProtocolModern Protocol = "modern"
)

// The defaults.
const (
	DefaultAddress        = "127.0.0.1:7717"
	DefaultConnectTimeout = 60 * time.Second
	DefaultTimeout        = 300 * time.Second
	DefaultKeepalive      = 180 * time.Second
	DefaultStopGrace      = 2 * time.Second
	DefaultMaxMessageSize = 64 << 20

	// MinKeepalive is the floor that a shorter keepalive interval is raised to.
	MinKeepalive = 5 * time.Second
)

// WithDefaults returns s with its zero fields filled in, but for
// KeepaliveInterval, which depends on the transport.
func (s Server) WithDefaults() Server {
	s.Name = cmp.Or(s.Name, s.Label)
	s.Scope = cmp.Or(s.Scope, ScopeWorkspace)
	s.Protocol = cmp.Or(s.Protocol, ProtocolAuto)
	s.ConnectTimeout = cmp.Or(s.ConnectTimeout, DefaultConnectTimeout)
	s.Timeout = cmp.Or(s.Timeout, DefaultTimeout)
	s.MaxMessageSize = cmp.Or(s.MaxMessageSize, DefaultMaxMessageSize)
	s.Lifecycle.StopGrace = cmp.Or(s.Lifecycle.StopGrace, DefaultStopGrace)
	s.Tools.Prefix = cmp.Or(s.Tools.Prefix, s.Name)
	return s
}
