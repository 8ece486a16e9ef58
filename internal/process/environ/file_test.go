package environ

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

const sampleEnv = `# a comment
export TOKEN=pa$$w#rd # why
 NAME = Zoë Smith  
EMPTY=
JSON={"a": "b=c"}
SINGLE='C:\new "x"'
DOUBLE="a\n\"b\" \\ # c" # why

KEY="one
two"
TWICE=1
TWICE=2
`

func writeEnvFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), ".env")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEnvFileAsPeopleSaveIt(t *testing.T) {
	want := map[string]string{
		"TOKEN": "pa$$w#rd", "NAME": "Zoë Smith", "EMPTY": "", "JSON": `{"a": "b=c"}`, "SINGLE": `C:\new "x"`,
		"DOUBLE": "a\n\"b\" \\ # c", "KEY": "one\ntwo", "TWICE": "2",
	}
	crlf := strings.ReplaceAll(sampleEnv, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, content := range map[string]string{
		"plain": sampleEnv, "CRLF and BOM": "\ufeff" + crlf, "CR": strings.ReplaceAll(sampleEnv, "\n", "\r"),
		"UTF-16": string(wide), "no last newline": strings.TrimSpace(sampleEnv),
	} {
		if got, err := ReadFile(writeEnvFile(t, content)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestEnvFileErrorsNameTheLineButNoSecret(t *testing.T) {
	for content, want := range map[string]string{
		"A=1\nsecret\n":                 "line 2",
		"A='1\n2'\nB=\"secret\n":        "line 3",
		"A=\"secret\" more":             "line 1",
		"A: secret":                     "line 1",
		"A=secret\xe9":                  "not UTF-8",
		strings.Repeat("A=1\n", 300000): "too large",
	} {
		_, err := ReadFile(writeEnvFile(t, content))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzParseEnvFile(f *testing.F) {
	f.Add(sampleEnv)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseEnvFile(text)
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)
		if got, err := parseEnvFile(`A="` + quoted + "\"\nB=1"); utf8.ValidString(text) && (err != nil || got["A"] != text || len(got) != 2) {
			t.Errorf("%q came back as %q, %v", text, got, err)
		}
	})
}
