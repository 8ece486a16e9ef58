package manage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

// A direction orders the writes so that even a crash among them leaves no entry
// without its server, and no change without the way back.
type direction bool

const (
	building    direction = false
	dismantling direction = true
)

// commit writes all the session's changes, or none, and reports them.
func (s *session) commit(ctx context.Context, way direction) error {
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	}
	if s.DryRun {
		s.show()
		if s.text.Source() != s.saved.Source() {
			return cmp.Or(s.text.CheckWritable(), s.checkFilesWritable())
		}
		return s.checkFilesWritable()
	}
	for _, f := range s.files {
		f.settle()
	}
	steps := []func(context.Context, *transaction) error{s.writeConfig, s.writeRecords, s.writeFiles}
	if way == dismantling {
		slices.Reverse(steps)
	}
	t := &transaction{}
	for _, step := range slices.Insert(steps, 0, s.writeSecrets, s.writeBackups) {
		if err := step(ctx, t); err != nil {
			if failure := t.rollBack(); failure != nil {
				return fmt.Errorf("%w; and what was done so far could not all be undone: %w", err, failure)
			}
			return fmt.Errorf("%w; nothing was changed", err)
		}
	}
	s.show()
	s.reloadHost(ctx)
	return s.tidy(ctx)
}

// checkFilesWritable returns the error of the first client's file that is to change, and cannot.
func (s *session) checkFilesWritable() error {
	for _, f := range s.files {
		if err := f.doc.CheckWritable(); err != nil && f.isChanged() {
			return err
		}
	}
	return nil
}

func (s *session) writeSecrets(ctx context.Context, t *transaction) error {
	if len(s.newSecrets) == 0 {
		return nil
	}
	undo, err := s.secrets.Set(ctx, s.newSecrets)
	if err == nil {
		t.undos = append(t.undos, undo)
	}
	return err
}

// backupOf returns "" for a file that needs none, or must have none.
func (s *session) backupOf(f *file) string {
	if !f.lossy || f.purged || !f.isChanged() {
		return ""
	}
	return s.store.BackupPath(string(f.Client), f.record.File, f.saved.Bytes())
}

func (s *session) writeBackups(_ context.Context, t *transaction) (err error) {
	for _, f := range s.files {
		if path := s.backupOf(f); path != "" && err == nil {
			err = t.writeState(path, f.saved.Bytes())
		}
	}
	if len(s.text.Text()) < len(s.saved.Text()) && err == nil {
		err = t.writeState(s.store.BackupPath("mcpherd", s.ConfigPath, s.saved.Bytes()), s.saved.Bytes())
	}
	return err
}

func (s *session) writeConfig(_ context.Context, t *transaction) error {
	switch {
	case s.text.Source() == s.saved.Source():
		return nil
	case len(s.text.Bytes()) > configfile.MaxSize:
		return fmt.Errorf("%s would be larger than its limit of %d bytes", s.ConfigPath, configfile.MaxSize)
	}
	return t.writeText(s.saved.File, s.text.File)
}

func (s *session) writeRecords(ctx context.Context, t *transaction) error {
	for _, f := range s.files {
		if !f.touched {
			continue
		}
		data, err := s.store.Encode(ctx, f.record)
		if err == nil {
			err = t.writeState(s.store.RecordPath(f.record), data)
		}
		if err != nil {
			return err
		}
	}
	data, err := json.MarshalIndent(s.book, "", "  ")
	if err != nil {
		return err
	}
	return t.writeState(s.store.Path(bookName), data)
}

func (s *session) writeFiles(_ context.Context, t *transaction) error {
	for _, f := range s.files {
		text := f.doc.File
		if f.spent != "" {
			text = text.WithSource("")
		}
		if f.isChanged() {
			if err := t.writeText(f.saved.File, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// tidy deletes what is no longer needed. That cannot be taken back, so it comes last.
func (s *session) tidy(ctx context.Context) (err error) {
	for _, f := range s.files {
		if f.spent == install.MadeFile || f.spent == install.MadeFolder {
			err = errors.Join(err, removeFile(f.Path, f.spent == install.MadeFolder))
		}
		if backups := s.store.Backups(string(f.Client), f.record.File); f.purged && len(backups) > 0 {
			for _, backup := range backups {
				err = errors.Join(err, os.Remove(backup))
			}
			s.sayf("Deleted the backups of %s, which held its secrets.", f.Path)
		}
	}
	if s.book.Made && s.text.Source() == "" && s.saved.Source() != "" {
		err = errors.Join(err, removeFile(s.ConfigPath, true))
	}
	if len(s.oldSecrets) > 0 {
		err = errors.Join(err, s.secrets.Remove(ctx, s.oldSecrets...))
	}
	return err
}

// reloadHost does not wait for the host to notice the file, so that a client which
// is started next finds the change.
func (s *session) reloadHost(ctx context.Context) {
	if s.text.Source() == s.saved.Source() {
		return
	}
	place, err := control.Locate(s.ConfigPath)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, reloadPatience)
		defer cancel()
		_, err = place.Ask(ctx, control.Request{Op: control.Reload})
	}
	if err != nil && !errors.Is(err, control.ErrNoHost) {
		s.notef("mcpherd: the shared host has not taken the change; see mcpherd reload")
	}
}

// reloadPatience covers the drain of a server that is being removed.
const reloadPatience = 10 * time.Second

func (s *session) show() {
	for _, change := range s.blocks {
		s.Report.Show(change)
	}
	for _, f := range s.files {
		for _, change := range f.changes {
			s.Report.Show(change)
		}
		if s.DryRun || !f.isChanged() {
			continue
		}
		s.sayf("%s %s; restart %s to use it.", s.verb, f.Path, f.Client)
		if backup := s.backupOf(f); backup != "" {
			s.sayf("Its backup is %s.", backup)
		}
	}
}
