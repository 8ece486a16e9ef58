package cli

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
)

func (a *app) uninstallCommand() *cobra.Command {
	in := &installation{app: a}
	cmd := in.command("uninstall", in.uninstall)
	cmd.Short = "Undo install"
	cmd.Long = `Put back the entries that install changed, in every file of the client or in those
named. Whatever has been changed since is kept. The servers stay in mcpherd's own
configuration, as other clients may use them.`
	cmd.Flags().BoolVar(&in.project, "project", false, "also change files that git tracks")
	return cmd
}

func (in *installation) uninstall(_ context.Context, files []string) error {
	records, err := in.records(files)
	in.fail(err)
	if len(records) == 0 && err == nil {
		in.sayf("There is nothing to undo for %s.", in.client)
	}
	for _, record := range records {
		in.fail(in.restoreFile(record))
	}
	return nil
}

func (in *installation) records(files []string) (records []*install.Record, err error) {
	if len(files) == 0 {
		return in.store.All(in.client)
	}
	sources, err := findSources(in.client, files)
	for _, source := range sources {
		record, failure := in.store.Load(in.client, source.Path)
		err = errors.Join(err, failure)
		if failure == nil && len(record.Entries) > 0 {
			records = append(records, record)
		}
	}
	return records, err
}

func (in *installation) restoreFile(record *install.Record) error {
	source := dialect.Source{Client: in.client, Path: record.File}
	original, err := source.Open()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		in.sayf("%s is gone.", record.File) // Its record stays, as it may be on another branch.
		return nil
	case err != nil:
		return err
	case record.Team && !in.project:
		return errTracked(record.File)
	}

	d := in.restoreEntries(record, original)
	if d == original {
		in.sayf("%s is unchanged.", d.Path)
	}
	if in.dryRun {
		return nil
	}
	if d != original {
		if _, err := in.store.Backup(record, original.Bytes()); err != nil {
			return err
		}
		if err := d.Save(); err != nil {
			return err
		}
		in.sayf("Restored %s; restart %s to use it.", d.Path, in.client)
	}
	return in.store.Save(record)
}

// restoreEntries leaves in the record the entries that it could not restore.
func (in *installation) restoreEntries(record *install.Record, d *document.Document) *document.Document {
	var left []install.Installed
	for _, entry := range slices.Backward(record.Entries) {
		restored, err := entry.Undo(d)
		switch {
		case err == nil:
			d = restored
			in.showChange(d.Path, entry.Name(), entry.Added, entry.Removed)
		case !errors.Is(err, install.ErrGone):
			in.notef(d.Path, entry.Name(), "left as it is: %v; it was %s", err, entry.Removed[0])
			left = slices.Insert(left, 0, entry)
			if !errors.Is(err, install.ErrEdited) {
				in.outcome = errReported
			}
		}
	}
	record.Entries = left
	return d
}
