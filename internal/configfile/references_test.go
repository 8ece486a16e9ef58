package configfile_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
)

func TestSecretsAndTheWorkspace(t *testing.T) {
	cfg, diags := loadIn(t, t.TempDir(), `
server "a" {
  transport "stdio-direct" {
    command = "x"
    args    = [workspace, env("DATA", "${workspace}/data"), "--key=${secret("key")}"]
    env     = { TOKEN = env("TOKEN", secret("a.TOKEN")) }
  }
}`, options)
	if len(diags) > 0 {
		t.Fatal(printed(t, diags))
	}
	transport := cfg.Servers[0].Transport
	in := config.Inputs{Workspace: "/src", Secret: func(name string) (string, error) { return "<" + name + ">", nil }}
	const want = `{"args":["/src","/src/data","--key=\u003ckey\u003e"],"command":"x","env":{"TOKEN":"\u003ca.TOKEN\u003e"}}`
	if got, err := in.Settings(transport); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}

	failing := func(string) (string, error) { return "", errors.New("the vault is sealed") }
	for cause, in := range map[string]config.Inputs{
		"args: it uses workspace, and this client has none": {Secret: in.Secret},
		`args: secret "key" is not available`:               {Workspace: "/src"},
		"the vault is sealed":                               {Workspace: "/src", Secret: failing},
	} {
		if _, err := in.Settings(transport); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestProfilesAndSecretBlocks(t *testing.T) {
	cfg, diags := loadIn(t, t.TempDir(), `
server "github" {`+stdio+`}
secret "token" {
  command = "pass"
  args    = ["show", "github"]
  timeout = "5s"
}
profile "review" {
  servers = ["git*", "gitub"]
  tools {
    exclude   = ["*delete*"]
    read_only = true
  }
}`, options)
	if len(diags) != 1 || !strings.Contains(diags[0].Detail, `No server is named "gitub". Did you mean "github"?`) {
		t.Fatal(printed(t, diags))
	}
	if want := []config.Secret{{Name: "token", Command: "pass", Args: []string{"show", "github"}, Timeout: 5 * time.Second}}; !reflect.DeepEqual(cfg.Secrets, want) {
		t.Errorf("got %+v", cfg.Secrets)
	}
	review, _ := cfg.Profile("review")
	if !review.HasServer("github") || review.HasServer("files") || !review.Allows("get", true) || review.Allows("get", false) || review.Allows("undelete", true) {
		t.Errorf("got %+v", review)
	}
	if builtIn, ok := cfg.Profile(config.ReadOnly); !ok || !builtIn.HasServer("files") || builtIn.Allows("put", false) {
		t.Errorf("got %+v", builtIn)
	}
	if _, ok := cfg.Profile("other"); ok {
		t.Error("an unknown profile was found")
	}
}
