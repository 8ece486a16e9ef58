package dialect

import (
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

// An Entry is one server in a client's file.
type Entry struct {
	Client Client
	File   string
	Name   string
	// Path leads from the file's root to Node.
	Path []string
	Node *document.Node
	// Project is the folder that the entry belongs to; empty if it is the user's.
	Project string

	// Err is why the entry cannot be understood. The fields below are then incomplete.
	Err error
	// Off is why the client does not start it; empty if it does.
	Off string
	// Confined is the key by which the client runs it in a sandbox or elsewhere.
	Confined string
	// Sandbox, if set, confines it at least as tightly.
	Sandbox *Sandbox
	// Debugged says that the client attaches a debugger to it, or watches its source.
	Debugged bool
	// Unread lists the keys that mean nothing to mcpherd.
	Unread []string

	Command Text
	Args    []Text
	Env     []Pair
	PassEnv []string
	// Inherits says that the server is to get all that its client passes, if it is not shared.
	Inherits     bool
	EnvFile, Cwd Text

	URL                           Text
	Headers                       []Pair
	SSE                           bool
	CAFile, ClientCert, ClientKey Text
	// HeaderFile comes only from an option of mcp-remote.
	HeaderFile Text
	// OAuth is nil unless the entry asks for a login.
	OAuth *OAuth

	// The durations are zero if not given, but for IdleTimeout, where zero is off.
	Timeout, ConnectTimeout, Keepalive, MaxLifetime time.Duration
	IdleTimeout                                     *time.Duration
	// Serial is set if the client makes one call at a time.
	Serial bool
	// Include is nil if all tools are offered.
	Include, Exclude []string

	Keys Keys
}

// A Pair is a variable or a header.
type Pair struct {
	Name  string
	Value Text
	// Optional leaves a header out if its value, which is one variable, is unset.
	Optional bool
}

// OAuth holds the settings for a login.
type OAuth struct {
	ClientID, ClientSecret Text
	Scopes                 []string
	RedirectPort           int

	// Only the options of mcp-remote give the rest.
	Account, Grant, ClientMetadataURL, Resource, RedirectHost, RedirectPath Text
	AuthParams                                                              []Pair
	AllowHTTP, AssumePKCE, NoResource, UseIDToken                           bool
}

// Keys says where an entry has, or would have, the parts of a command line.
type Keys struct {
	// Args is nil if the arguments follow the command in one list.
	Command, Args, Env []string
	// Kind is the key that says stdio or http; empty if there is none.
	Kind string
	// Remote lists the keys that only a remote entry can have.
	Remote []string
}

// IsRemote reports whether the entry has a URL and no command.
func (e *Entry) IsRemote() bool { return e.URL.Given() }

// CommandLine returns the command and its arguments; nothing for a remote entry.
func (e *Entry) CommandLine() []Text {
	if e.IsRemote() {
		return nil
	}
	return append([]Text{e.Command}, e.Args...)
}

// Texts returns every value that the server is started or reached with.
func (e *Entry) Texts() []Text {
	texts := append(e.CommandLine(), e.EnvFile, e.Cwd, e.URL, e.HeaderFile, e.CAFile, e.ClientCert, e.ClientKey)
	if e.Sandbox != nil {
		texts = slices.Concat(texts, e.Sandbox.Read, e.Sandbox.Write)
	}
	for _, pair := range slices.Concat(e.Env, e.Headers) {
		texts = append(texts, pair.Value)
	}
	return texts
}

// Variable returns how the entry writes one of its variables.
func (e *Entry) Variable(name string) string {
	if i := slices.IndexFunc(e.Env, func(v Pair) bool { return v.Name == name }); i >= 0 {
		return e.Env[i].Value.Written
	}
	return ""
}

// setDefault supplies a variable that only the client would set.
func (e *Entry) setDefault(name, value string) {
	for _, text := range e.Texts() {
		for i, part := range text.Parts {
			if part.Kind == Variable && part.Value == name {
				text.Parts[i].Default = &value
			}
		}
	}
}

// Words returns [Entry.CommandLine] as it is written.
func (e *Entry) Words() (words []string) {
	for _, text := range e.CommandLine() {
		words = append(words, text.Written)
	}
	return words
}

// UsesHerd reports whether the entry starts mcpherd, under any file name.
func (e *Entry) UsesHerd() bool {
	words := e.Words()
	return cmdline.Program(e.Command.Written) == "mcpherd" ||
		len(words) > 3 && slices.Equal(words[1:3], []string{"connect", "--config"})
}
