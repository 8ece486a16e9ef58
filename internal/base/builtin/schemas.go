// Package builtin describes the built-in transports, so that the host knows
// their schemas without importing them or starting a process.
package builtin

import "github.com/mcpherd/mcpherd/shared"

// The transports' names.
const (
	StdioDirect   = "stdio-direct"
	StdioWatchdog = "stdio-watchdog"
	HTTP          = "http"
)

// Argument is the first argument of a binary that is to run as a built-in
// transport. The transport's name follows.
const Argument = "transport"

// Schema returns the schema of a built-in transport.
func Schema(name string) (shared.Schema, bool) {
	switch name {
	case StdioDirect:
		return DirectSchema(), true
	case StdioWatchdog:
		return WatchdogSchema(), true
	case HTTP:
		return HTTPSchema(), true
	}
	return shared.Schema{}, false
}

// DirectSchema is the schema of stdio-direct.
func DirectSchema() shared.Schema {
	return shared.Schema{Fields: []shared.Field{
		{Name: "command", Type: shared.TypeCommand, Required: true, Description: "the program to run"},
		{Name: "args", Type: shared.TypeList, Description: "its arguments"},
		{Name: "env", Type: shared.TypeMap, Description: "variables to set"},
		{Name: "env_file", Type: shared.TypePath, Description: "a file of NAME=value lines"},
		{Name: "pass_env", Type: shared.TypeEnvNames, Description: "globs for the client's variables to pass on"},
		{Name: "cwd", Type: shared.TypePath, Description: "the folder to run in"},
		{Name: "malware_check", Type: shared.TypeBool, Description: "ask OSV about an npx, uvx or pipx package before it starts"},
		{Name: "keep_launcher", Type: shared.TypeBool, Description: "run npx, pnpm dlx or uvx at every start, instead of its package"},
	}}
}

// WatchdogSchema is the schema of stdio-watchdog.
func WatchdogSchema() shared.Schema {
	schema := DirectSchema()
	schema.Fields = append(schema.Fields,
		shared.Field{Name: "spare", Type: shared.TypeList, Description: "globs for helpers that may outlive the server"},
		shared.Field{Name: "sandbox", Type: shared.TypeBlock, Description: "confine the server", Fields: []shared.Field{
			{Name: "read", Type: shared.TypePaths, Description: "files and folders that it may read"},
			{Name: "write", Type: shared.TypePaths, Description: "files and folders that it may read and change"},
			{Name: "network", Type: shared.TypeList, Description: "hosts that it may reach"},
			{Name: "accept_landlock_only", Type: shared.TypeBool, Description: "run with gaps where namespaces are denied"},
			{Name: "trace", Type: shared.TypeBool, Description: "name each path that is refused"},
		}})
	return schema
}
