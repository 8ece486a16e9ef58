//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/remote/egress"
	"github.com/mcpherd/mcpherd/shared"
)

// plant makes files in a new folder, which stands for ~ in their text. A text
// that starts with "-> " is a link's target.
func plant(t *testing.T, files map[string]string) (home string) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	for name, text := range files {
		path, text, mode := filepath.Join(home, name), strings.ReplaceAll(text, "~", home), os.FileMode(0o600)
		if strings.Contains(name, "bin/") {
			mode = 0o700
		}
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), mode)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return home
}

func TestProgramBringsItsOwnFilesAndNoOthers(t *testing.T) {
	home := plant(t, map[string]string{
		".ssh/key": "", "project/.env": "", "project/package.json": "", "project/server.js": "", "project/node_modules/a/index.js": "",
		"project/planted.js": "-> ~/.ssh/key", "project/.venv/bin/python": "-> ~/python/bin/python3", "project/.venv/lib/python3/a.py": "",
		"python/bin/python3": "", "python/lib/python3/os.py": "", "python/share/secret": "",
		"node/bin/node": "", "node/bin/npx": "-> ../lib/node_modules/npm/bin/npx-cli.js", "node/lib/node_modules/npm/bin/npx-cli.js": "#!/usr/bin/env node", "node/etc/npmrc": "",
		".local/bin/tool": "#!~/python/bin/python3", ".local/share/keyrings/login": "",
		"src/server/package.json": "", "src/server/.env": "", "src/server/dist/index.js": "", "src/server/node_modules/a/index.js": "",
		"project/bin/linked": "-> ~/other/bin/deploy.sh", "project/bin/forged": "#!~/other/bin/deploy.sh", "other/bin/deploy.sh": "", "other/package.json": "",
		"Downloads/server.py": "", "Downloads/passport.pdf": "",
	})
	const node, python = "node/bin node/lib ", "python/bin python/lib "
	for _, test := range []struct{ command, write, want string }{
		{"node/bin/npx -y server", "", node},
		{".local/bin/tool", "", ".local/bin/tool " + python},
		{"node/bin/node ~/src/server/dist/index.js ~/project/server.js", "", node + "src/server/dist src/server/node_modules src/server/package.json"},
		{"node/bin/node server.js", "", node + "project/node_modules project/package.json project/server.js"},
		{"python/bin/python3 ~/Downloads/server.py ~/.ssh/key", "", "Downloads/server.py " + python},
		{"node/bin/node planted.js", ".", node},
		{"project/bin/linked", ".", ""},
		{"project/bin/forged", ".", ""},
		{"project/.venv/bin/python -m server", ".", python},
	} {
		argv := strings.Fields(strings.ReplaceAll("~/"+test.command, "~", home))
		cmd := &exec.Cmd{Path: argv[0], Args: argv, Dir: home + "/project", Env: []string{"HOME=" + home, "PATH=" + home + "/node/bin"}}
		l, err := planLayout(Policy{Write: strings.Fields(test.write)}, Server{Command: cmd}, privateFolders{home: home + "/private"})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, path := range l.read {
			if name, ok := strings.CutPrefix(path, home+"/"); ok {
				got = append(got, name)
			}
		}
		if !slices.Equal(got, strings.Fields(test.want)) {
			t.Errorf("%s may read %v, want %s", test.command, got, test.want)
		}
	}
}

func TestHomeFollowsTheServerAndNotItsVersion(t *testing.T) {
	state := t.TempDir()
	homeOf := func(command string) string {
		server := Server{ConnectRequest: shared.ConnectRequest{Server: "npx", StateDir: state, RunDir: t.TempDir()}, Command: &exec.Cmd{Args: strings.Fields(command)}}
		private, err := makePrivateFolders(server)
		if err != nil {
			t.Fatal(err)
		}
		return private.home
	}
	for pair, same := range map[[2]string]bool{
		{"/a/npx -y @org/notes@1 /data", "/b/npx @org/notes@2 /other"}:                     true,
		{"uvx notes==1", "uvx notes"}:                                                      true,
		{"npx -y @org/notes", "npx -y @org/mail"}:                                          false,
		{"npx --registry http://r.test notes", "npx --registry http://r.test mail"}:        false,
		{"npx --package=notes serve", "npx --package=mail serve"}:                          false,
		{"uvx --python 3.12 notes", "uvx --python 3.12 mail"}:                              false,
		{"uvx --from git+https://a.test/notes run", "uvx --from git+https://b.test/x run"}: false,
		{"node /a/index.js", "node /b/index.js"}:                                           false,
		{"/a/server", "/b/server"}:                                                         false,
	} {
		if (homeOf(pair[0]) == homeOf(pair[1])) != same {
			t.Errorf("%q: sharing a home is %t", pair, !same)
		}
	}
}

func TestRegistryIsTheUsersChoiceAlone(t *testing.T) {
	home := plant(t, map[string]string{
		".npmrc":         "registry = https://me:s3cr3t@mirror.test/npm/\r\n@org:registry=http://org.test:4873\n//mirror.test/:_authToken=s3cr3t\n",
		"project/.npmrc": "registry=https://planted.test",
	})
	r := registriesOf(&exec.Cmd{Path: "npx", Args: []string{"npx", "server"}, Dir: home + "/project", Env: []string{"HOME=" + home}})
	if want := []string{"org.test:4873", "mirror.test:443"}; !slices.Equal(r.hosts, want) {
		t.Errorf("got %v, want %v", r.hosts, want)
	}
	if want := "npm_config_registry=https://mirror.test/npm/ npm_config_@org:registry=http://org.test:4873"; strings.Join(r.variables, " ") != want {
		t.Errorf("got %v, want %s", r.variables, want)
	}
}

func TestSeatbeltTakesPathsAsData(t *testing.T) {
	const hostile = "/work/a\"))\n(allow default)\\"
	files := layout{privateFolders: privateFolders{"/state/home", "/state/tmp", "/state/handouts"}, dir: "/work",
		write: []string{hostile}, guarded: []string{hostile + "/.git/hooks"}}
	network, _ := egress.Parse([]string{"localhost:5432", "site.test"})
	args := seatbeltArguments(files, network, 4000)
	profile := args[len(args)-1]
	if strings.Contains(profile, "/work") || strings.Contains(profile, "allow default") || strings.Contains(profile, "*:*") ||
		strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Errorf("the profile is:\n%s", profile)
	}
	if want := []string{"-D", "P0=" + hostile, "-D", "P1=" + hostile + "/.git/hooks"}; !slices.Equal(args[:4], want) {
		t.Errorf("got %q, want %q", args[:4], want)
	}
	rest := profile
	for _, rule := range []string{"(deny default)", `(allow file-read* file-write* (subpath (param "P0")))`, `(deny file-write* (subpath (param "P1")))`, "localhost:4000", "localhost:5432"} {
		var found bool
		if _, rest, found = strings.Cut(rest, rule); !found {
			t.Fatalf("%s is missing, or out of order, in:\n%s", rule, profile)
		}
	}
}
