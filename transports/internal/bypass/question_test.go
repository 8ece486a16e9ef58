//go:build unix

package bypass

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// answered is the choice of a launcher that was given some variables, and has set others.
func answered(t *testing.T, asked, set []string) (choice, error) {
	bins := t.TempDir()
	if err := os.WriteFile(filepath.Join(bins, "demo"), []byte("#!"), 0o700); err != nil {
		t.Fatal(err)
	}
	a := answer{asked: append(asked, "PATH=/bin"), given: slices.Concat(asked, set, []string{"PATH=" + bins + ":/bin", ""})}
	return a.choice("demo", bins)
}

func TestVariablesThatNoLauncherSetsAreADoubt(t *testing.T) {
	for _, entry := range []string{"API_KEY=from a preloaded dotenv", "NPM_TOKEN=likewise", "a script's output\nFIRST=secret"} {
		if chosen, err := answered(t, nil, []string{"INIT_CWD=/", entry}); !errors.Is(err, errDoubt) {
			t.Errorf("%q: got %v, %v", entry, chosen.Env, err)
		}
	}
}

func TestSettingsThatQuoteASecretAreNotKept(t *testing.T) {
	kept := []string{"INIT_CWD=/home/jane-doe/1", "npm_config_cache=/home/jane-doe/1/.npm"}
	chosen, err := answered(t, []string{"FURY_TOKEN=open-sesame", "KEYTIMEOUT=1", "GIT_AUTHOR_NAME=jane-doe"},
		append(kept, "npm_config_registry=https://r/open-sesame/me/", "npm_config_https_proxy=me:hunter2@proxy:3128"))
	if err != nil || !slices.Equal(chosen.Env, kept) {
		t.Errorf("got %v, %v", chosen.Env, err)
	}
}

func TestEachEditorHasItsOwnAnswer(t *testing.T) {
	settings := func(env ...string) []string { return (&invocation{env: env}).settings(nodeVariables) }
	if slices.Equal(settings(), settings("EDITOR=nano")) || slices.Equal(settings(), settings("VISUAL=nano")) {
		t.Error("npm's EDITOR=vi would replace the user's")
	}
}

func TestUvWithAnEnvFileIsLeftAlone(t *testing.T) {
	dir := toolbox(t, nil)
	c := &invocation{program: filepath.Join(dir, "bin/uvx"), dir: dir, env: []string{"UV_ENV_FILE=.env"}}
	if recognize(c, []string{"b"}) != nil {
		t.Error("the file would be read only once")
	}
}
