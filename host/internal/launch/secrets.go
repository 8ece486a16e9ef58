package launch

import (
	"os"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Variables returns those that a local server gets: the spec's own, and those that
// the settings env_file and env add. It reads the disk.
func (s Spec) Variables() environ.Env {
	env, settings := slices.Clone(s.Env), rawjson.Value(s.Settings)
	// A pipe would give its content to us instead of the plugin.
	path := settings.Get("env_file").Text()
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		declared, _ := environ.ReadFile(path) // The plugin reports what is wrong with it.
		for name, value := range declared {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range settings.Get("env").Members() {
		env = append(env, name.Text()+"="+value.Text())
	}
	return env.Sorted()
}

// likelySecrets returns the values that the server gets and should not print.
func (s Spec) likelySecrets() []string {
	env := s.Variables()
	safe, secrets := env.Safe(), secretsInSettings(rawjson.Value(s.Settings), mask.In)
	for _, entry := range env {
		find := mask.InDeclared
		if slices.Contains(safe, entry) {
			find = mask.In
		}
		name, value, _ := strings.Cut(entry, "=")
		secrets = append(secrets, find(name, value)...)
	}
	return secrets
}

func secretsInSettings(settings rawjson.Value, find func(name, value string) []string) (secrets []string) {
	for name, value := range settings.Members() {
		switch {
		case name.Is("env"), name.Is("oauth"), name.Is("login_command"): // The http transport hides its own logins.
		case value.IsObject():
			secrets = append(secrets, secretsInSettings(value, mask.InDeclared)...)
		case value.IsArray():
			var args []string
			for arg := range value.Elements() {
				args = append(args, arg.Text())
			}
			secrets = append(secrets, mask.InArguments(args)...)
		default:
			secrets = append(secrets, find(name.Text(), value.Text())...)
		}
	}
	return secrets
}
