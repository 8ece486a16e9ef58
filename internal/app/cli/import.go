package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

const shareUsage = "share every server but browsers between the clients in one folder, not just those known to be safe"

type importFlags struct {
	client       dialect.Client
	write, share bool
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import [FILE...]",
		Short: "Turn the servers in other clients' files into HCL",
		Long: `Print the servers in clients' configuration files as HCL, and name on stderr what
could not be carried over. Without a FILE, the files that your clients use for all
projects are read. A project's file is read only if you name it.

No server is started, and no client's file is changed.`,
		Example: "  mcpherd import\n  mcpherd import --write .mcp.json",
		RunE: func(cmd *cobra.Command, files []string) error {
			return a.importServers(cmd.Context(), f, files)
		},
	}
	cmd.Flags().BoolVar(&f.write, "write", false, "add the servers to the configuration instead of printing them")
	cmd.Flags().BoolVar(&f.share, "share", false, shareUsage)
	cmd.Flags().Func("client", "`name` of the client whose files these are (default from each file)", func(name string) (err error) {
		f.client, err = clientNamed(name)
		return err
	})
	_ = cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(clientNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) importServers(ctx context.Context, f importFlags, files []string) error {
	sources, err := findSources(f.client, files)
	if err != nil {
		return err
	}
	target, path := &serverblock.File{}, ""
	if f.write {
		unlock, err := lockInstalls(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if target, path, err = a.openConfig(); err != nil {
			return err
		}
	}

	var outcome error
	found := 0
	for _, source := range sources {
		entries, err := a.readSource(source)
		if err != nil {
			a.report(err)
			outcome = errReported
		}
		for _, entry := range entries {
			a.importEntry(target, entry, f)
		}
		found += len(entries)
	}
	switch {
	case found == 0 && outcome == nil:
		return errors.New("no servers were found; name a file that has some, such as a project's .mcp.json")
	case !f.write:
		_, err = fmt.Fprint(a.stdout, target.Added())
	case target.Added() == "":
		a.sayf("%s needs no change.", path)
	default:
		if err = target.Save(); err == nil {
			a.sayf("Added %s to %s.", strings.Join(target.AddedLabels(), ", "), path)
		}
	}
	if err != nil {
		return err
	}
	return outcome
}

func (a *app) readSource(source dialect.Source) ([]*dialect.Entry, error) {
	guessed := source.Client == ""
	d, err := source.Open()
	if err != nil {
		return nil, err
	}
	// Clients differ mostly in how they write variables.
	if guessed && strings.Contains(d.Text(), "$") && d.Root.Get("mcpServers").Given() {
		fmt.Fprintf(a.stderr, "%s: read as a file of %s; --client names another\n", source.Path, source.Client)
	}
	return source.Entries(d)
}

func (a *app) importEntry(target *serverblock.File, e *dialect.Entry, f importFlags) {
	err := e.Err
	var block *serverblock.Block
	switch {
	case e.UsesHerd():
		err = errors.New("it starts mcpherd already")
	case err == nil:
		e = serverblock.Unbridge(e)
		block, err = serverblock.New(e, serverblock.PolicyFor(e, f.share))
	}
	if err != nil {
		a.notef(e.File, e.Name, "not imported: %v", err)
		return
	}

	placed := target.Join(block)
	switch {
	case placed.HCL == "" && placed.Name != e.Name:
		a.notef(e.File, e.Name, "joined with the identical server %q", placed.Label)
	case placed.Name != e.Name:
		a.notef(e.File, e.Name, "imported as %q, since its own name is taken or not allowed", placed.Name)
	}
	if e.Off != "" {
		a.notef(e.File, e.Name, "imported with enabled = false: %s", e.Off)
	}
	if e.Confined != "" {
		a.notef(e.File, e.Name, "not carried over: %s. The server will run on this machine WITHOUT that protection", e.Confined)
	}
	if len(e.Unread) > 0 {
		a.notef(e.File, e.Name, "not carried over: %s", strings.Join(e.Unread, ", "))
	}
	for _, note := range block.Notes {
		a.notef(e.File, e.Name, "%s", note)
	}
}

func lockInstalls(ctx context.Context) (unlock func(), err error) {
	dir, err := state.DefaultDir()
	if err != nil {
		return nil, err
	}
	return install.NewStore(dir).Lock(ctx)
}
