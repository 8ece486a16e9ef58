package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
)

// A filePlan is what install would do to one file.
type filePlan struct {
	source dialect.Source
	record *install.Record
	plans  []*install.Plan
}

func (a *app) installCommand() *cobra.Command {
	in := &installation{app: a}
	cmd := in.command("install", in.install)
	cmd.Short = "Point a client's servers at mcpherd"
	cmd.Long = `Add a client's servers to the configuration, and point each of its entries at
mcpherd under its old name. Each server is started once, and an entry that fails is
left as it was. Variables and secrets stay in the client's file, as does all else.

CLIENT is one of ` + strings.Join(clientNames(), ", ") + "."
	cmd.Example = "  mcpherd install codex --dry-run\n  mcpherd install claude-code --project"
	cmd.Flags().BoolVar(&in.project, "project", false, "also change this folder's files, and files that git tracks")
	cmd.Flags().BoolVar(&in.share, "share", false, shareUsage)
	return cmd
}

func (in *installation) install(ctx context.Context, files []string) error {
	planner, err := in.planner()
	if err != nil {
		return err
	}
	sources, err := in.sources(planner.Dir, files)
	if err != nil {
		return err
	}
	var planned []*filePlan
	for _, source := range sources {
		file, err := in.planFile(ctx, planner, source)
		in.fail(err)
		if file != nil && !slices.ContainsFunc(planned, func(other *filePlan) bool { return other.record.File == file.record.File }) {
			planned = append(planned, file)
		}
	}
	if !in.dryRun {
		if err := in.dropFailing(ctx, planner, planned); err != nil {
			return err
		}
	}
	// The servers go first: no entry may ever point at one that is not there.
	if err := in.saveServers(planner, planned); err != nil {
		return err
	}
	for _, file := range planned {
		in.fail(in.changeFile(file))
	}
	return nil
}

func (in *installation) planner() (install.Planner, error) {
	p := install.Planner{StateDir: in.stateDir, Share: in.share, OS: runtime.GOOS, Env: os.Environ(), Dir: workingDir()}
	executable, err := os.Executable()
	if err != nil {
		return p, err
	}
	if p.Binary, err = install.StablePath(executable, os.Args[0], p.Env); err != nil {
		return p, err
	}
	if install.Fleeting(p.Binary) {
		fmt.Fprintf(in.stderr, "mcpherd: entries will start %s, which looks temporary; move it to a lasting folder on your PATH, and run uninstall and install again\n", p.Binary)
	}
	p.Config, p.ConfigPath, err = in.openConfig()
	machine, failure := locate.Local()
	p.ConfigIsDefault = machine.FindsConfig(p.Binary, p.ConfigPath)
	return p, errors.Join(err, failure)
}

func (in *installation) sources(dir string, files []string) ([]dialect.Source, error) {
	sources, err := findSources(in.client, files)
	if err != nil || len(files) > 0 {
		return sources, err
	}
	machine, err := locate.Local()
	for _, source := range machine.Project(in.client, dir) {
		if in.project {
			sources = append(sources, source)
		} else {
			fmt.Fprintf(in.stderr, "%s: not read: it is a project's, and needs --project\n", source.Path)
		}
	}
	if len(sources) == 0 && err == nil {
		err = fmt.Errorf("there is no %s; name the file of %s if it is elsewhere", strings.Join(machine.UserPaths(in.client), " or "), in.client)
	}
	return sources, err
}

func (in *installation) planFile(ctx context.Context, planner install.Planner, source dialect.Source) (*filePlan, error) {
	d, err := source.Open()
	if err != nil {
		return nil, err
	}
	entries, err := source.Entries(d)
	if err != nil {
		return nil, err
	}
	file := &filePlan{source: source}
	if file.record, err = in.store.Load(in.client, source.Path); err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, (*dialect.Entry).UsesHerd)
	if len(entries) == 0 {
		return file, nil
	}
	file.record.Team = locate.Tracked(ctx, source.Path)
	if file.record.Team && !in.project {
		return nil, errTracked(source.Path)
	}
	if err := d.CheckWritable(); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		plan, err := planner.Plan(entry, file.record.Team)
		if err == nil {
			_, _, err = plan.Apply(d) // A server is not worth starting if this cannot be done.
		}
		if err != nil {
			in.notef(entry.File, entry.Name, "left as it is: %v", err)
			continue
		}
		file.plans = append(file.plans, plan)
	}
	return file, nil
}

func errTracked(path string) error {
	return fmt.Errorf("git tracks %s, so it may be a team's; it is changed only with --project", path)
}

func (in *installation) saveServers(planner install.Planner, planned []*filePlan) error {
	var labels []string
	for _, file := range planned {
		for _, plan := range file.plans {
			labels = append(labels, plan.Server.Label)
			if in.dryRun && plan.Preview != "" {
				in.showChange(planner.ConfigPath, plan.Server.Label, nil, strings.Split(strings.TrimSpace(plan.Preview), "\n"))
			}
		}
	}
	planner.Config.Keep(labels)
	if in.dryRun || planner.Config.Added() == "" {
		return nil
	}
	if err := planner.Config.Save(); err != nil {
		return err
	}
	in.sayf("Added %s to %s.", strings.Join(planner.Config.AddedLabels(), ", "), planner.ConfigPath)
	return nil
}

// changeFile reads the file afresh: its client may have written it while the
// servers were tried.
func (in *installation) changeFile(file *filePlan) error {
	original, err := file.source.Open()
	if err != nil {
		return err
	}
	d := original
	for _, plan := range file.plans {
		changed, done, err := plan.Apply(d)
		if err != nil {
			in.notef(d.Path, plan.Entry.Name, "left as it is: %v", err)
			in.outcome = errReported
			continue
		}
		d = changed
		file.record.Add(done)
		in.showChange(d.Path, done.Name(), done.Removed, done.Added)
	}
	if d == original {
		in.sayf("%s is unchanged.", d.Path)
	}
	if d == original || in.dryRun {
		return nil
	}
	// The way back is on disk before the change is.
	backup, err := in.store.Backup(file.record, original.Bytes())
	if err = errors.Join(err, in.store.Save(file.record)); err == nil {
		err = d.Save()
	}
	if err == nil {
		in.sayf("Changed %s; restart %s to use it.\nIts backup is %s.", d.Path, in.client, backup)
	}
	return err
}
