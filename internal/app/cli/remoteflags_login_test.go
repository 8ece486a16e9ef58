package cli

import (
	"testing"

	"github.com/spf13/cobra"
)

func TestTheCommandToLogInRepeatsNoSecret(t *testing.T) {
	var flags remoteFlags
	cmd := &cobra.Command{}
	flags.register(cmd)
	flags.URL = "https://mcp.invalid/s3cret/mcp"
	if err := cmd.ParseFlags([]string{"--oauth-resource", flags.URL, "--oauth-auth-param=api_key=s3cret", "--oauth-auth-param=prompt=login"}); err != nil {
		t.Fatal(err)
	}
	const want = "mcpherd login https://mcp.invalid/.../mcp --oauth-auth-param=prompt=login --oauth-resource=https://mcp.invalid/.../mcp"
	if got := flags.loginCommand(); got != want || len(flags.authParams) != 2 || flags.authParams[0] != "api_key=s3cret" {
		t.Errorf("got %s, leaving %q", got, flags.authParams)
	}
}
