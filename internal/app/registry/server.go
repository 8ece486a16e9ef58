package registry

import (
	"cmp"
	"slices"
	"strings"
)

// The statuses of an entry.
const (
	Active  = "active"
	Deleted = "deleted"
)

// A Server is one version of an entry.
type Server struct {
	// Name is like io.github.owner/name.
	Name        string    `json:"name"`
	Version     string    `json:"version"`
	Description string    `json:"description"`
	Packages    []Package `json:"packages"`
	Remotes     []Remote  `json:"remotes"`
	// Status and its message are the registry's word, and not the publisher's.
	Status        string `json:"-"`
	StatusMessage string `json:"-"`
}

// A Package is a way to run a server on this machine.
type Package struct {
	Type             string  `json:"registryType"`
	BaseURL          string  `json:"registryBaseUrl"`
	Identifier       string  `json:"identifier"`
	Version          string  `json:"version"`
	Transport        Remote  `json:"transport"`
	RuntimeArguments []Input `json:"runtimeArguments"`
	PackageArguments []Input `json:"packageArguments"`
	Environment      []Input `json:"environmentVariables"`
}

// A Remote is a way to reach a server that runs elsewhere.
type Remote struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []Input          `json:"headers"`
	Variables map[string]Input `json:"variables"`
}

// An Input is an argument, a variable or a header, or a part of one's value.
type Input struct {
	// Type is "named" or "positional" for an argument, and Name then its flag.
	Type        string `json:"type"`
	Name        string `json:"name"`
	ValueHint   string `json:"valueHint"`
	Description string `json:"description"`
	// Value is fixed, but for the {variables} in it. Without one, the user is asked.
	Value     string           `json:"value"`
	Variables map[string]Input `json:"variables"`
	Default   string           `json:"default"`
	Choices   []string         `json:"choices"`
	Format    string           `json:"format"`
	Required  bool             `json:"isRequired"`
	Secret    bool             `json:"isSecret"`
	Repeated  bool             `json:"isRepeated"`
}

// ShortName suggests a name for the server in the configuration.
func (s Server) ShortName() string {
	owner, name, _ := strings.Cut(s.Name, "/")
	words := slices.DeleteFunc(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' }),
		func(word string) bool { return word == "mcp" || word == "server" })
	return cmp.Or(strings.Join(words, "-"), owner[strings.LastIndex(owner, ".")+1:])
}

// Kinds names the ways in which the server is offered.
func (s Server) Kinds() (kinds []string) {
	for _, p := range s.Packages {
		kinds = append(kinds, p.Type)
	}
	if len(s.Remotes) > 0 {
		kinds = append(kinds, RemoteKind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
