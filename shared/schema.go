package shared

// A Schema describes a transport to the host, which checks and evaluates the
// transport's block against it and passes the result on as JSON.
type Schema struct {
	Fields []Field `json:"fields"`

	// Remote says that the server is reached over a network. The host then
	// sends keepalives by default, and fills in [Outgoing.Metadata].
	Remote bool `json:"remote,omitempty"`
}

// A Field is one setting. A setting that the user left out is absent from the
// JSON object.
type Field struct {
	Name     string    `json:"name"`
	Type     FieldType `json:"type"`
	Required bool      `json:"required,omitempty"`
	// Description is one phrase, which diagnostics quote.
	Description string `json:"description,omitempty"`
	// Fields are the settings inside a [TypeBlock].
	Fields []Field `json:"fields,omitempty"`
	// Choices are the values of a [TypeChoice].
	Choices []string `json:"choices,omitempty"`
	// Secret keeps a [TypeString], or the values in a [TypeList] or [TypeMap], out of
	// diagnostics, errors, status and logs. The transport gets them as they are.
	Secret bool `json:"secret,omitempty"`
}

// A FieldType says how a setting is written and what it becomes in JSON.
type FieldType string

// The types of setting.
const (
	TypeString FieldType = "string"
	TypeBool   FieldType = "bool"
	TypeNumber FieldType = "number"
	// TypeInteger is a whole number from -(2^53-1) to 2^53-1, which JavaScript holds exactly.
	TypeInteger FieldType = "integer"
	// TypeDuration is written as "90s", "1h30m" or a number of seconds, and is not
	// negative. It becomes whole nanoseconds, which unmarshal into a [time.Duration].
	TypeDuration FieldType = "duration"
	// TypeSize is written as "512MB", "1GiB" or a number of bytes. It becomes whole
	// bytes, from 0 to 2^53-1.
	TypeSize FieldType = "size"
	// TypeChoice is a string among [Field.Choices].
	TypeChoice FieldType = "choice"
	// TypeList is a list of strings.
	TypeList FieldType = "list"
	// TypeMap is an object whose values are strings.
	TypeMap FieldType = "map"
	// TypePath is a string that the host makes absolute, starting from the
	// configuration file's folder, or from the home folder after "~/".
	TypePath FieldType = "path"
	// TypePaths is a list of such paths.
	TypePaths FieldType = "paths"
	// TypeCommand is like TypePath, but a bare name is left as it is.
	TypeCommand FieldType = "command"
	// TypeEnvNames is a list of globs. The host adds the client's variables
	// that match them to [ConnectRequest.Env], and shares a server only among
	// clients for whom they are equal.
	TypeEnvNames FieldType = "env_names"
	// TypeBlock is a nested block, at most one, which becomes an object.
	TypeBlock FieldType = "block"
)
