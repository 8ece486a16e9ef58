package osv

import (
	"strings"
	"testing"
)

func TestReleasesOf(t *testing.T) {
	// An underscore that ends a word stands for a space inside an argument.
	for line, want := range map[string]string{
		"npx -y @scope/server --package other":                   "npm:@scope/server",
		"npx --yes @scope/server@1.2.3-rc.1":                     "npm:@scope/server@1.2.3-rc.1",
		"npx -- server@latest":                                   "npm:server",
		"npx server@^1.2.3":                                      "npm:server",
		"npx server@1.2":                                         "npm:server",
		"npx server@v1.2.3":                                      "npm:server@1.2.3",
		"npx --cache tmp --loglevel=warn -q server":              "npm:server",
		"npx -p a@1.0.0 --package=@s/b -y bin":                   "npm:a@1.0.0 npm:@s/b",
		"npx harmless@npm:@s/real@2.0.0":                         "npm:@s/real@2.0.0",
		"npx -p node@22 npx server":                              "npm:node npm:server",
		"npx -p a -c bin_ --flag":                                "npm:a",
		"npm exec --yes -- server --package=x":                   "npm:server",
		"npm --prefix dir x bin --package=real":                  "npm:real",
		"npm exec -p server":                                     "npm:server",
		`C:\nodejs\NPX.CMD -y server`:                            "npm:server",
		"cmd.exe /d /C npx -y server":                            "npm:server",
		"cmd /c npx_ -y_ server":                                 "npm:server",
		"/usr/bin/env -u A B=1 C=2 npx server":                   "npm:server",
		"env -S A=1_ npx_ -y server":                             "npm:server",
		`bash -lc cd_ /x_ &&_ A=1_ exec_ npx_ -y_ "server"_ >&2`: "npm:server",
		"uvx Mcp_Server.Git --from x":                            "PyPI:mcp-server-git",
		"uvx server@1.2":                                         "PyPI:server@1.2",
		"uvx server[a,b]@latest":                                 "PyPI:server",
		"uvx -p 3.12 --from real[cli]==2.0rc1 bin":               "PyPI:real@2.0rc1",
		"uvx --from real==2.* bin":                               "PyPI:real",
		"uvx --with a>=1,<2,b[x,y]==3 -w c server":               "PyPI:server PyPI:a PyPI:b@3 PyPI:c",
		"uvx --from git+https://h/r --with a bin":                "PyPI:a",
		"uvx --with a python@3.12 s.py":                          "PyPI:a",
		"uv --directory d tool run -q server":                    "PyPI:server",
		"uv run --with a server.py":                              "PyPI:a",
		"pipx run --python python3 server==1.0":                  "PyPI:server@1.0",
		"python3 -m pipx run --spec=real~=1.0 bin":               "PyPI:real",

		"npx ./dir": "", "npx /abs": "", `npx C:\dir`: "", "npx .": "", "npx user/repo": "", "npx github:user/repo": "",
		"npx https://h/p.tgz": "", "npx p.tgz": "", "npx a@file:../a": "", "npx": "", "npm run server": "",
		"uvx ./dir": "", "uvx --from . bin": "", "uvx --from a_ @_ https://h/a bin": "", "uvx a-1-py3-none-any.whl": "",
		"pipx run script.py": "", "pipx run --path app": "", "node server.js npx x": "", "docker run image npx x": "",
	} {
		argv := strings.Split(strings.ReplaceAll(line, "_ ", "\x00"), " ")
		for i := range argv {
			argv[i] = strings.ReplaceAll(argv[i], "\x00", " ")
		}
		var got []string
		for _, r := range releasesOf(argv) {
			got = append(got, strings.TrimSuffix(r.ecosystem+":"+r.name+"@"+r.version, "@"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", argv, got, want)
		}
	}
}

func FuzzReleasesOf(f *testing.F) {
	for _, seed := range []string{"npx|-p|@a/b@1.0.0|c", "npm|x|a|--|b", "uv|tool|run|-w|a[b]==1,c|d", "env|-S|sh -c 'pipx run a'", "cmd|/c|npx a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, r := range releasesOf(strings.Split(line, "|")) {
			if r.name == "" || strings.ContainsAny(r.name+r.version, ":\\= \n\x1b") {
				t.Errorf("%q would be sent to OSV", r)
			}
		}
	})
}
