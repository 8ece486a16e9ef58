package mcp

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Features is a set of the things that a server can ask a client for.
type Features uint8

// The features. Each that refines another follows it.
const (
	Roots Features = 1 << iota
	Sampling
	SamplingTools
	Forms
	URLs

	AllFeatures = Roots | Sampling | SamplingTools | Forms | URLs
)

func (f Features) when(has bool) Features {
	if has {
		return f
	}
	return 0
}

// Features returns those that the client has declared.
func (c Client) Features() Features {
	elicitation := c.Capabilities.Get("elicitation")
	url := elicitation.Get("url").Exists()
	return Roots.when(c.Can("roots")) | Sampling.when(c.Can("sampling")) | SamplingTools.when(c.Capabilities.Get("sampling", "tools").Exists()) |
		Forms.when(elicitation.Get("form").Exists() || elicitation.Exists() && !url) | URLs.when(url)
}

// FeaturesFor returns what a server's request needs; none if it is not one that we know.
func FeaturesFor(method string, params rawjson.Value) Features {
	url := params.Get("mode").Is("url")
	return Roots.when(method == ListRoots) | Sampling.when(method == Sample) | SamplingTools.when(method == Sample && params.Get("tools").Exists()) |
		Forms.when(method == Elicit && !url) | URLs.when(method == Elicit && url)
}

// Capabilities declares the features.
func (f Features) Capabilities() rawjson.Value {
	capabilities, on := rawjson.Value("{}"), rawjson.Value("{}")
	for _, declaration := range []struct {
		feature Features
		path    []string
	}{
		{Sampling, []string{"sampling"}}, {SamplingTools, []string{"sampling", "tools"}},
		{Forms, []string{"elicitation", "form"}}, {URLs, []string{"elicitation", "url"}},
	} {
		if f&declaration.feature != 0 {
			capabilities = capabilities.Set(on, declaration.path...)
		}
	}
	if f&Roots != 0 {
		capabilities = capabilities.Set(rawjson.Value("true"), "roots", "listChanged")
	}
	return capabilities
}

// String names the features as capabilities.
func (f Features) String() string {
	var names []string
	for i, name := range []string{"roots", "sampling", "sampling with tools", "elicitation", "elicitation by URL"} {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Extensions returns the paths of the extensions and experiments among capabilities,
// in order. A client's other members that are no [Features] count as such.
func Extensions(capabilities rawjson.Value, client bool) (paths [][]string) {
	for member, value := range capabilities.Members() {
		switch name := member.Text(); {
		case name == "extensions" || name == "experimental":
			for inner := range value.Members() {
				paths = append(paths, []string{name, inner.Text()})
			}
		case client && name != "roots" && name != "sampling" && name != "elicitation":
			paths = append(paths, []string{name})
		}
	}
	slices.SortFunc(paths, slices.Compare)
	return paths
}

// IsPublished reports whether an extension's name begins with a reversed domain, as
// the specification asks of one that is meant for others.
func IsPublished(extension string) bool {
	prefix, _, _ := strings.Cut(extension, "/")
	return strings.Contains(prefix, ".")
}

// StartExtensions returns, as capabilities, the extensions in a modern request's params
// that a server may need to know as it starts. Tasks go call by call.
func StartExtensions(params rawjson.Value) rawjson.Value {
	capabilities, extensions := params.Get(Meta, MetaCapabilities), rawjson.Value("{}")
	for _, path := range Extensions(capabilities, false) {
		if path[1] != TasksExtension {
			extensions = extensions.Set(capabilities.Get(path...), path...)
		}
	}
	return extensions
}
