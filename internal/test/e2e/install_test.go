package e2e

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// The entry is started here as its client would start it.
func TestInstalledEntryGetsWhatTheOriginalDid(t *testing.T) {
	t.Parallel()
	const awkward = `${a} $${b} %{c} "d" \e $`
	env := testkit.NewEnv(t)
	args := []string{"-name", awkward, "-stderr", "token=" + awkward, "-journal", env.Path("starts")}
	path := env.Write("claude_desktop_config.json", fmt.Sprintf(`{"mcpServers": {"my/server": {"command": %q, "args": %s, "env": {"VALUE": %s}}}}`,
		testkit.Server(t), rawjson.Strings(args), rawjson.String(awkward+"e\u0301")))
	if output, err := env.Command(testkit.Binary(t), "install", "claude-desktop", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	entry := rawjson.Value(file).Get("mcpServers", "my/server")
	cmd := env.Command(entry.Get("command").Text())
	for arg := range entry.Get("args").Elements() {
		cmd.Args = append(cmd.Args, arg.Text())
	}
	cmd.Env = []string{"HOME=" + env.Home, "TMPDIR=" + env.Path("tmp"), "MCPHERD_HOST_LINGER=1s"}
	cmd.Env = append(cmd.Env, environ.Env(env.Vars()).Matching([]string{"GORACE"})...)
	for name, value := range entry.Get("env").Members() {
		cmd.Env = append(cmd.Env, name.Text()+"="+value.Text())
	}
	client := env.StartCommand(cmd)
	client.Initialize("{}")
	client.ToolNames()
	if journal, _ := os.ReadFile(env.Path("starts")); bytes.Count(journal, []byte(`"event":"start"`)) != 1 {
		t.Errorf("the list did not come from the catalogue that install filled:\n%s", journal)
	}

	info := client.Info("info")
	if got := info.Args[len(info.Args)-len(args):]; !slices.Equal(got, args) || info.Env["VALUE"] != awkward+"e\u0301" {
		t.Errorf("the server got %q and %q", got, info.Env["VALUE"])
	}
	client.CloseStdin()
	client.Wait()
	env.AwaitNoProcesses()
}
