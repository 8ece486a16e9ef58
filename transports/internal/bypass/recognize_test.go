//go:build unix

package bypass

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// toolbox lays out launchers that look real, but cannot run.
func toolbox(t *testing.T, changes map[string]string) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"bin/node": "\x7fELF", "bin/uv": "\x7fELF", "bin/uvx": "\x7fELF", "bin/pnpm": "\x7fELF", "shim": "\x7fELF",
		"bin/npx": "-> ../npm/bin/npx-cli.js", "bin/npm": "-> ../npm/bin/npm-cli.js",
		"npm/bin/npx-cli.js": "#!", "npm/bin/npm-cli.js": "#!", "npm/package.json": `{"version":"11.0.0"}`,
	} {
		path, text := filepath.Join(dir, name), cmp.Or(changes[name], text)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o700)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// reading is "" for a command line that is left to its launcher.
func reading(dir, line string) string {
	argv, bin := strings.Fields(line), filepath.Join(dir, "bin")
	c := &invocation{program: filepath.Join(bin, argv[0]), dir: dir, env: []string{"PATH=" + bin}}
	if recognize(c, argv[1:]) == nil {
		return ""
	}
	return fmt.Sprintf("%v %s (%s) %s%v", c.flags, c.spec, c.name, c.command, c.args)
}

func TestCommandLinesThatAreUnderstood(t *testing.T) {
	dir := toolbox(t, nil)
	for line, want := range map[string]string{
		"npx -y @a/b@latest --port 1 -- -y":       "[] @a/b@latest (@a/b) [--port 1 -- -y]",
		"npx -q --registry http://r -- b":         "[-q --registry http://r] b (b) []",
		"npx --package=b@^1 -y tool x":            "[] b@^1 (b) tool[x]",
		"npm exec b --yes x -- --port":            "[] b (b) [x --port]",
		"npm x -- b -- x":                         "[] b (b) [-- x]",
		"pnpm --silent dlx b@1.0.0 -x":            "[--silent] b@1.0.0 (b) [-x]",
		"pnpm --package b dlx tool":               "[] b (b) tool[]",
		"uvx -p 3.12 b_c[x]@1.0 -p":               "[-p 3.12] b_c[x]@1.0 (b_c) [-p]",
		"uv tool run --from=b>=1,<2 tool --quiet": "[] b>=1,<2 (b) tool[--quiet]",
	} {
		if got := reading(dir, line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOtherCommandLinesAreLeftToTheLauncher(t *testing.T) {
	dir := toolbox(t, nil)
	for _, line := range []string{
		"npx", "npx -y", "npx --", "npx --registry", "npx --registry -y b", "npx --package= b", "npx -yq b", "npx --yes=false b", "npx --no b",
		"npx -c b", "npx --node-options=-x b", "npx -p a -p b tool", "npx -p a ./tool", "npx -p a a;b",
		"npx .", "npx ../b", "npx user/repo", "npx b.tgz", "npx a@npm:b", "npx b@file:c", "npx https://r/b",
		"npm", "npm run b", "npm exec b --port", "npm exec -p b tool", "npm exec -y false b",
		"pnpm exec b", "pnpm dlx", "pnpm dlx -c b", "pnpm dlx b -- x",
		"uv", "uv run b", "uvx --with c b", "uvx python3", "uvx --from git+https://r/b tool", "uvx b.py", "node b",
	} {
		if got := reading(dir, line); got != "" {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestShimsAndUnknownReleasesAreLeftAlone(t *testing.T) {
	for _, test := range []struct{ line, file, text string }{
		{"npx b", "bin/npx", "-> ../shim"},
		{"npx b", "bin/node", "-> ../shim"},
		{"npx b", "bin/node", "#!/bin/sh"},
		{"npx b", "npm/package.json", `{"version":"13.0.0"}`},
		{"pnpm dlx b", "bin/pnpm", "#!/bin/sh"},
		{"uvx b", "bin/uvx", "-> ../shim"},
	} {
		if got := reading(toolbox(t, map[string]string{test.file: test.text}), test.line); got != "" {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestStampFollowsTheVariablesOfAnNpmrc(t *testing.T) {
	npmrc := filepath.Join(t.TempDir(), ".npmrc")
	if err := os.WriteFile(npmrc, []byte("registry=${MIRROR?}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	first := stamp([]string{"MIRROR=a"}, npmrc)
	if first == stamp([]string{"MIRROR=b"}, npmrc) || first != stamp([]string{"MIRROR=a", "OTHER=b"}, npmrc) {
		t.Error("the stamp should depend on MIRROR alone")
	}
}
