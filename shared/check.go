package shared

import "encoding/json"

// A SettingsChecker is a [Transport] with rules that its [Schema] cannot state.
type SettingsChecker interface {
	// CheckSettings returns all that is wrong with the settings. The host calls it when
	// it loads a configuration, with what is known by then, and again before each
	// Connect, with everything. The host remembers a load's verdict, so that must not
	// depend on files, the network or the time.
	CheckSettings(req CheckRequest) []Problem
}

// A CheckRequest holds the settings to check.
type CheckRequest struct {
	// Settings is as in [ConnectRequest], but lacks those that are Unknown.
	Settings json.RawMessage
	// Unknown names the settings, as [Problem.Field] would, that have no value yet: they
	// depend on the client, or have been refused already. The host ignores a problem
	// with one of these, or with a block that holds one. So only a rule that reads one
	// setting and blames another needs to look here.
	Unknown []string
}

// A Problem is why a transport refuses its settings.
type Problem struct {
	// Field names the setting that is wrong or missing, such as "url", or "tls.key"
	// inside a block. If it is empty, the transport's whole block is blamed.
	Field string
	// Message is one line that says what to do, such as "must start with wss://".
	Message string
}
