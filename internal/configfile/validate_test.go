package configfile_test

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

func TestValidateJoinsAllProblems(t *testing.T) {
	c := config.Config{
		Listener: &config.Listener{Address: "0.0.0.0:80", NoAuth: true, Token: "a b"},
		Plugins:  []config.Plugin{{Name: "p", Command: "p"}, {Name: "p", SHA256: "00"}},
		Servers:  []config.Server{{Label: "..", Scope: "all", Protocol: "new", Timeout: -1, Workspaces: []string{"src"}}, {Label: ".."}},
	}
	got := configfile.Validate(&c).Error()
	for _, want := range []string{
		"listener: auth", "token would not be checked", "token must be", "another plugin", "command is required", "sha256",
		`server "..": label`, "scope", "protocol", "timeout", "workspaces", "transport is required", "two servers",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestServersMayShareANameAcrossWorkspaces(t *testing.T) {
	one, two := t.TempDir(), t.TempDir()
	for _, test := range []struct {
		first, second []string
		disabled, ok  bool
	}{
		{nil, nil, false, false},
		{nil, nil, true, true},
		{nil, []string{one}, false, true},
		{[]string{one}, []string{two}, false, true},
		{[]string{one}, []string{two, one + "/"}, false, false},
	} {
		c := config.Config{Servers: []config.Server{
			{Label: "github", Transport: config.HTTP{}, Workspaces: test.first},
			{Label: "other", Name: "github", Transport: config.HTTP{}, Workspaces: test.second, Disabled: test.disabled},
		}}
		if err := configfile.Validate(&c); (err == nil) != test.ok {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
