package stdio

import (
	"strings"
	"testing"
)

func TestBatchQuoting(t *testing.T) {
	for arg, want := range map[string]string{
		`-y`:                `-y`,
		`@scope/name@1.2.3`: `@scope/name@1.2.3`,
		`C:\dir\`:           `C:\dir\`,
		``:                  `""`,
		`two words`:         `"two words"`,
		"a\tb":              "\"a\tb\"",
		`a=b,c;d`:           `"a=b,c;d"`,
		`a&b|c<d>e(f)`:      `"a&b|c<d>e(f)"`,
		`name@^1`:           `"name@^1"`,
		`!PATH!`:            `"!PATH!"`,
		`%PATH%`:            `"%%cd:~,%PATH%%cd:~,%"`,
		`C:\my dir\`:        `"C:\my dir\\"`,
		`a b\\`:             `"a b\\\\"`,
		`{"k":"v w"}`:       `"{""k"":""v w""}"`,
		`" & echo no`:       `""" & echo no"`,
		`\" & echo no`:      `"\\"" & echo no"`,
		`naïve`:             `"naïve"`,
	} {
		line, err := batchCommandLine(`C:\a & b\npx.cmd`, []string{arg, "next"})
		if want := `cmd.exe /d /e:on /v:off /s /c ""C:\a & b\npx.cmd" ` + want + ` next"`; line != want || err != nil {
			t.Errorf("%s:\n got %s (%v)\nwant %s", arg, line, err, want)
		}
	}
}

func TestBatchRefusesWhatCannotBePassed(t *testing.T) {
	for arg, want := range map[string]string{
		"secret\nx":                    "argument 2 holds a line break",
		"secret\rx":                    "argument 2 holds a line break",
		"secret\x00":                   "NUL",
		"secret\x1a":                   "Ctrl-Z",
		strings.Repeat("secret", 1400): "cmd.exe takes 8191",
	} {
		_, err := batchCommandLine(`C:\npx.cmd`, []string{"-y", arg})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.20q: got %v, want an error that says %q and does not quote the argument", arg, err, want)
		}
	}
}
