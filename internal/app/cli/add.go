package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/app/prompt"
	"github.com/mcpherd/mcpherd/internal/app/registry"
)

type addFlags struct {
	manage.Addition
	typed manage.Typed
	// The rest are for a server from the registry.
	kind   string
	inputs []string
	yes    bool
}

func (a *app) addCommand() *cobra.Command {
	var f addFlags
	cmd := &cobra.Command{
		Use:   "add {NAME -- COMMAND... | NAME --url URL | REGISTRY-NAME[@VERSION]}",
		Short: "Add a server to the configuration, and to every client",
		Long: `Try a server, add it to the configuration, and give each installed client an entry
for it. If none is installed yet, all that are found get one.

A value may hold {secret:NAME}, {env:NAME} or {workspace}. You are asked for a secret
that is not set, and a token that is typed out goes to the encrypted store too.

A name with a slash is looked up in the MCP registry; see mcpherd search.`,
		Example: `  mcpherd add files -- npx -y @modelcontextprotocol/server-filesystem {workspace}
  mcpherd add notes --secret NOTES_TOKEN --client codex -- uvx notes-mcp
  mcpherd add tracker --url https://example.com/mcp --header 'Authorization: Bearer {secret:tracker}'
  mcpherd add io.github.example/weather`,
		Args: cobra.MinimumNArgs(1),
	}
	dryRun, flags := dryRunFlag(cmd), cmd.Flags()
	clientFlag(cmd, "give it only to the client of this `name` (repeatable)", func(client dialect.Client) {
		if !slices.Contains(f.Clients, client) {
			f.Clients = append(f.Clients, client)
		}
	})
	flags.StringVar(&f.Workspace, "workspace", "", "keep it to the project in this `folder`")
	flags.BoolVar(&f.Share, "share", false, "let the clients in one folder share its process, unless it is a browser")
	flags.StringArrayVar(&f.typed.Env, "env", nil, "variable for the command, as `NAME=value`, or NAME to pass on the client's (repeatable)")
	flags.StringArrayVar(&f.typed.Secrets, "secret", nil, "`variable` for the command that takes the secret of the same name (repeatable)")
	flags.StringVar(&f.typed.URL, "url", "", "`URL` of a remote server")
	flags.StringArrayVar(&f.typed.Headers, "header", nil, "header for the URL, as `'Name: value'` (repeatable)")
	flags.StringVar(&f.Name, "name", "", "`name` for a server from the registry (default from its own)")
	flags.StringVar(&f.kind, "kind", "", "take the entry's `kind` npm, pypi, oci, nuget or remote (default the first that fits)")
	flags.StringArrayVar(&f.inputs, "input", nil, "answer to one of the entry's questions, as `NAME=value` (repeatable)")
	flags.BoolVarP(&f.yes, "yes", "y", false, "run a server from the registry without asking first")
	address := registryFlag(cmd)
	var sandbox sandboxFlags
	sandbox.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.check(cmd, args); err != nil {
			return err
		}
		f.Asker, f.Sandbox = prompt.New(os.Stdin, os.Stderr), sandbox.policy()
		return a.manage(*dryRun, func(m manage.Manager) error {
			if f.typed.URL == "" && len(args) == 1 {
				return f.addFromRegistry(cmd.Context(), m, *address, args[0])
			}
			f.typed.Words, f.typed.Dir = args[1:], m.Dir
			f.Name, f.Describe = args[0], f.typed.Describe
			return m.Add(cmd.Context(), f.Addition)
		})
	}
	return cmd
}

func (f *addFlags) check(cmd *cobra.Command, args []string) (err error) {
	form, foreign := "a server from the registry", "env secret header"
	switch dash := cmd.ArgsLenAtDash(); {
	case len(args) > 1 && dash != 1 || dash >= 0 && len(args) == 1:
		return usagef("give one name, and then -- and the command")
	case len(args) > 1:
		form, foreign = "a command", "url header name kind input registry"
	case f.typed.URL != "":
		form, foreign = "--url", "env secret name kind input registry"
	case !strings.Contains(args[0], "/"):
		return usagef("give -- and a command, or --url; a name from the registry has a slash, and `mcpherd search %s` finds those", args[0])
	}
	for name := range strings.FieldsSeq(foreign) {
		if cmd.Flags().Changed(name) {
			return usagef("--%s does not go with %s", name, form)
		}
	}
	if slices.ContainsFunc(f.inputs, func(input string) bool { return !strings.Contains(input, "=") }) {
		return usagef("--input takes NAME=value")
	}
	if written := f.Workspace; written != "" {
		if f.Workspace, err = filepath.EvalSymlinks(absolute(written)); err != nil || !isDir(f.Workspace) {
			return usagef("--workspace %s is not a folder", written)
		}
	}
	return nil
}

func (f *addFlags) addFromRegistry(ctx context.Context, m manage.Manager, address, reference string) error {
	client, err := registry.NewClient(address)
	if err != nil {
		return err
	}
	server, err := client.Get(ctx, reference)
	if err != nil {
		return err
	}
	m.Report.Say(fmt.Sprintf("%s, version %.100q: %.200q", server.Name, server.Version, server.Description))
	if server.Status != registry.Active {
		m.Report.Say(fmt.Sprintf("The registry marks it %.20q: %.500q", server.Status, server.StatusMessage))
	}
	form := &registry.Form{Given: map[string][]string{}, Preview: m.DryRun, Ask: func(question string, hidden bool) (string, error) {
		return f.Asker.Ask(ctx, question, hidden)
	}}
	for _, input := range f.inputs {
		name, value, _ := strings.Cut(input, "=")
		name = strings.TrimLeft(name, "-")
		form.Given[name] = append(form.Given[name], value)
	}
	f.Name, f.Confirm = cmp.Or(f.Name, server.ShortName()), !f.yes
	f.Describe = func(keep func(variable, value string) dialect.Text) (*dialect.Entry, error) {
		form.Keep = keep
		e, err := server.Entry(f.kind, form)
		if err == nil && len(form.Skipped) > 0 {
			m.Report.Say(fmt.Sprintf("It also takes, with --input: %.100q", form.Skipped))
		}
		return e, err
	}
	return m.Add(ctx, f.Addition)
}
