package configfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/shared"
)

func TestAmountsBecomePlainNumbers(t *testing.T) {
	for body, want := range map[string]string{
		`pause = "1m30s"`:           `{"pause":90000000000}`,
		`pause = 0.25`:              `{"pause":250000000}`,
		`pause = "${env("N")}ms"`:   `{"pause":8000000}`,
		`buffer = "1KiB"`:           `{"buffer":1024}`,
		`buffer = env("N")`:         `{"buffer":8}`,
		`count = -9007199254740991`: `{"count":-9007199254740991}`,
		`count = env("N")`:          `{"count":8}`,
		`mode = env("NO", "safe")`:  `{"mode":"safe"}`,
		`pause = env("NO", null)`:   `{}`,
	} {
		assertEqual(t, settings(t, mustLoad(t, t.TempDir(), transport("ws", body)), map[string]string{"N": "8"}), want)
	}
}

func TestAWrongValueIsRefusedInPlace(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"pause", `"banana"`, "pause is not a duration"},
		{"pause", `["1s"]`, "pause is not a duration"},
		{"pause", `""`, "pause is not a duration"},
		{"pause", `-1`, "negative"},
		{"pause", `"999999d"`, "too long"},
		{"buffer", `"big"`, "buffer is not a size"},
		{"buffer", `"8PiB"`, "under 8 PiB"},
		{"count", `1.5`, "count must be a whole number"},
		{"count", `true`, "count must be a whole number"},
		{"count", `1e30`, "must be within"},
		{"count", `-9007199254740992`, "must be within"},
		{"pause", `secret("P")`, "pause cannot come from secret()"},
		{"mode", `"Fast"`, `mode must be "fast" or "safe"`},
	} {
		cfg, diags := load(t, transport("ws", c.key+" = "+c.value))
		if got := printed(t, diags); cfg != nil || !strings.Contains(got, c.want) || !strings.Contains(got, fmt.Sprintf("config.hcl:4:%d", len(c.key)+4)) {
			t.Errorf("%s = %s: got %s", c.key, c.value, got)
		}
		late := settings(t, mustLoad(t, t.TempDir(), transport("ws", c.key+` = env("V")`)), map[string]string{"V": secret})
		if !strings.Contains(late, "config.hcl:4: "+c.key) || strings.Contains(late, secret) {
			t.Errorf("%s from a variable: got %s", c.key, late)
		}
	}
}

func checking(check func(shared.CheckRequest) []shared.Problem) configfile.Options {
	opts := options
	opts.Check = func(_ config.Plugin, req shared.CheckRequest) ([]shared.Problem, error) { return check(req), nil }
	return opts
}

func TestOwnCheckGetsWhatIsKnownAndIsReportedInPlace(t *testing.T) {
	_, diags := loadIn(t, t.TempDir(), transport("ws", "count = 3\npause = \"banana\"\ntoken = secret(\"T\")\nlogin { user = workspace }"),
		checking(func(req shared.CheckRequest) []shared.Problem {
			assertEqual(t, string(req.Settings), `{"count":3,"login":{}}`)
			assertEqual(t, req.Unknown, []string{"pause", "token", "login.user"})
			return []shared.Problem{{Field: "count", Message: "is odd"}, {Field: "login.key", Message: "is lacking"}, {Field: "mode", Message: "is needed"}}
		}))
	var got []string
	for _, diag := range diags {
		got = append(got, fmt.Sprintf("%d %s", diag.Subject.Start.Line, diag.Summary))
	}
	assertEqual(t, got, []string{"3 Invalid mode", "4 Invalid count", "5 Invalid pause", "7 Invalid login.key"})
}

func TestNoDiagnosticShowsASecretField(t *testing.T) {
	opts := checking(func(shared.CheckRequest) []shared.Problem {
		return []shared.Problem{{Field: "token", Message: "no"}, {Message: "no"}}
	})
	for _, value := range []string{`"s3cr3t"`, `s3cr3t`, `["s3cr3t"]`, `"a${s3cr3t}"`, `s3cr3t(1)`, `env("A", "s3cr3t")`} {
		_, diags := loadIn(t, t.TempDir(), "plugin \"ws\" { command = \"ws\" }\nserver \"s\" {\ntransport \"ws\" { token = "+value+" }\n}", opts)
		if got := printed(t, diags); !strings.Contains(got, "token = ***") || strings.Contains(got, secret) {
			t.Errorf("%s: got %s", value, got)
		}
	}
}
