package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/base/glob"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// A runtime is a known program that runs one type of package.
type runtime struct {
	// home is the only registry that it may fetch from.
	home    string
	command string
	// identifier leaves no room for a flag, a path or a URL.
	identifier func() *regexp.Regexp
	// implied are the runtime's arguments that command covers already, and allowed
	// those that an entry may add.
	implied, allowed string
}

var (
	npmName      = lazy.Regexp(`^(?:@[a-zA-Z0-9][\w.-]*/)?[a-zA-Z0-9][\w.-]*$`)
	plainName    = lazy.Regexp(`^[a-zA-Z0-9][\w.-]*$`)
	imageName    = lazy.Regexp(`^[a-z0-9][a-z0-9.-]*(?::\d+/|/)?[a-z0-9._/-]*(?::\w[\w.-]*)?(?:@sha256:[a-f0-9]{64})?$`)
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
	// npm takes "1.2" for a range.
	npmVersion   = lazy.Regexp(`^\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$`)
	exactVersion = lazy.Regexp(`^v?\d[\w.+!-]*$`)
	wildVersion  = lazy.Regexp(`\.[xX](?:\.|$)`)
	// usersSource matches a mount whose folder on this machine is wholly a variable.
	usersSource = lazy.Regexp(`^(?:\{(\w+)\}:[^:]+(?::r[ow])?|(?:type=bind,)?(?:src|source)=\{(\w+)\},(?:dst|target|destination)=[^,]+(?:,(?:ro|readonly))?)$`)
)

func runtimeOf(kind string) (r runtime, known bool) {
	switch kind {
	case "npm":
		return runtime{"https://registry.npmjs.org", "npx -y", npmName, "-y --yes", ""}, true
	case "pypi":
		return runtime{"https://pypi.org", "uvx", plainName, "", ""}, true
	case "nuget":
		return runtime{"https://api.nuget.org", "dnx", plainName, "-y --yes", ""}, true
	case "oci":
		return runtime{"", "docker run -i --rm", imageName, "run -i --interactive --rm", "-e --env -v --volume --mount"}, true
	}
	return r, false
}

// steering are the variables that would change what the runtime itself fetches or runs.
const steering = `PATH PATHEXT HOME USERPROFILE SHELL COMSPEC ENV BASH_ENV LD_* DYLD_* GCONV_PATH XDG_* TMPDIR *_PROXY SSL_CERT_* MCPHERD_*
	NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_TLS_* NPM_* UV_* PIP_* PYTHONPATH PYTHONHOME PYTHONSTARTUP DOCKER_* DOTNET_* NUGET_*`

// A launch is a package that has passed the checks.
type launch struct {
	Package
	runtime
	// pinned names the package at its version.
	pinned string
}

// launch returns errors that read on from "its package".
func (p Package) launch() (l launch, err error) {
	r, known := runtimeOf(p.Type)
	switch base := strings.TrimSuffix(strings.TrimSuffix(p.BaseURL, "/"), "/v3/index.json"); {
	case !known:
		return l, errors.New("needs a runtime that mcpherd does not know")
	case p.Transport.Type != "stdio":
		return l, errors.New("does not speak on stdio")
	case base != "" && r.home != "" && base != r.home:
		return l, fmt.Errorf("is from another registry, %.100q", p.BaseURL)
	case !r.identifier().MatchString(p.Identifier):
		return l, fmt.Errorf("has the invalid name %.100q", p.Identifier)
	case len(p.RuntimeArguments)+len(p.PackageArguments)+len(p.Environment) > maxInputs:
		return l, fmt.Errorf("has more than %d arguments and variables", maxInputs)
	}
	l = launch{Package: p, runtime: r}
	if l.pinned, err = p.pin(); err != nil {
		return l, err
	}
	l.RuntimeArguments, l.Environment = nil, slices.Clone(p.Environment)
	for _, argument := range p.RuntimeArguments {
		if err := l.admit(argument); err != nil {
			return l, err
		}
	}
	for _, v := range l.Environment {
		// One that is merely offered is set only by the user's own --input.
		pressed := v.Value != "" || v.Default != "" || v.Required
		if !variableName().MatchString(v.Name) || pressed && glob.MatchAny(strings.Fields(steering), strings.ToUpper(v.Name)) {
			return l, fmt.Errorf("would set the variable %.100q", v.Name)
		}
	}
	return l, nil
}

func (p Package) pin() (string, error) {
	if p.Type == "oci" {
		image, _, hasDigest := strings.Cut(p.Identifier, "@")
		_, tag, hasTag := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		switch {
		case hasDigest, hasTag && tag != "latest":
			return p.Identifier, nil
		case !hasTag && exactVersion().MatchString(p.Version):
			return image + ":" + p.Version, nil
		}
		return "", errors.New("names no fixed version of its image")
	}
	switch {
	case !exactVersion().MatchString(p.Version), wildVersion().MatchString(p.Version), p.Type == "npm" && !npmVersion().MatchString(p.Version):
		return "", fmt.Errorf("names no fixed version, but %.100q", p.Version)
	case strings.HasSuffix(p.Version, ".tgz") || strings.Contains(p.Version, ".tar") || strings.HasSuffix(p.Version, ".whl"):
		return "", fmt.Errorf("names a file, %.100q, for its version", p.Version)
	}
	return p.Identifier + "@" + p.Version, nil
}

// admit takes in an argument for the runtime itself.
func (l *launch) admit(argument Input) error {
	flag, value := cmp.Or(argument.Name, argument.Value), argument.Value
	switch {
	case slices.Contains(strings.Fields(l.implied), flag), flag == l.Identifier:
		return nil
	case argument.Type != "named" || !slices.Contains(strings.Fields(l.allowed), flag):
		return fmt.Errorf("would give its runtime the argument %.100q", cmp.Or(flag, argument.ValueHint))
	case flag == "-e" || flag == "--env":
		// As a variable, its value stays out of the command line.
		argument.Name, argument.Value, _ = strings.Cut(value, "=")
		if !slices.ContainsFunc(l.Environment, func(v Input) bool { return v.Name == argument.Name }) {
			l.Environment = append(l.Environment, argument)
		}
		return nil
	}
	// Only the user says which of their folders a container gets.
	match := usersSource().FindStringSubmatch(value)
	if match == nil || argument.Variables == nil {
		return fmt.Errorf("would mount %.100q", value)
	}
	name := match[1] + match[2]
	argument.Variables = maps.Clone(argument.Variables)
	argument.Variables[name] = Input{Description: argument.Variables[name].Description, Required: true, Format: "filepath"}
	for other, v := range argument.Variables {
		if other != name && strings.ContainsAny(v.Default+strings.Join(v.Choices, ""), ",:") {
			return fmt.Errorf("would mount %.100q", value)
		}
	}
	l.RuntimeArguments = append(l.RuntimeArguments, argument)
	return nil
}

func (l launch) entry(form *Form) (*dialect.Entry, error) {
	e := &dialect.Entry{}
	words := plain(strings.Fields(l.command)...)
	for _, v := range l.Environment {
		values, err := form.fill(v.Name, v)
		if err != nil {
			return nil, err
		}
		if len(values) > 0 {
			e.Env = append(e.Env, dialect.Pair{Name: v.Name, Value: values[len(values)-1]})
		}
		if len(values) > 0 && l.Type == "oci" {
			words = append(words, plain("-e", v.Name)...)
		}
	}
	before, err := arguments(l.RuntimeArguments, form)
	if err != nil {
		return nil, err
	}
	after, err := arguments(l.PackageArguments, form)
	if err != nil {
		return nil, err
	}
	words = slices.Concat(words, before, plain(l.pinned))
	if l.Type == "nuget" {
		words = append(words, plain("--yes", "--")...) // dnx reads its own flags anywhere before that.
	}
	e.Command, e.Args = words[0], slices.Concat(words[1:], after)
	return e, nil
}

func arguments(inputs []Input, form *Form) (words []dialect.Text, err error) {
	for i, input := range inputs {
		values, err := form.fill(cmp.Or(strings.TrimLeft(input.Name, "-"), input.ValueHint, fmt.Sprint("argument", i+1)), input)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if input.Type == "named" {
				words = append(words, dialect.Plain(input.Name))
			}
			words = append(words, value)
		}
	}
	return words, nil
}

func plain(words ...string) (texts []dialect.Text) {
	for _, word := range words {
		texts = append(texts, dialect.Plain(word))
	}
	return texts
}
