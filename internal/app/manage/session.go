// Package manage keeps clients' files in step with the configuration. It is the
// work of install, uninstall, import, add, remove, sync and list.
//
// A command makes all its changes in memory, and then writes them all or none.
package manage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/configfile/edit"
)

// A Manager works on one configuration. An error from its methods may be
// [hcl.Diagnostics], for a configuration with mistakes.
type Manager struct {
	ConfigPath string
	// Dir is the working directory.
	Dir string
	// DryRun reports the changes, and starts and writes nothing.
	DryRun bool
	Report Reporter
}

// A Reporter hears of the work. Its texts may come from clients' files or from a
// registry, and hold no secrets.
type Reporter interface {
	// Say reports an outcome, and Note something on the side.
	Say(text string)
	Note(text string)
	// Fail reports a part that failed while the rest goes on.
	Fail(err error)
	Show(Change)
}

// A Change describes what becomes of an entry or a block.
type Change struct {
	File, Name     string
	Removed, Added []string
	// Why is set for one that mends drift.
	Why string
}

// A session is one command's view of the files, with its changes so far.
type session struct {
	Manager
	machine locate.Machine
	planner install.Planner
	store   install.Store
	secrets *secrets.Store
	unlock  func()
	// verb reports a file that was written.
	verb string

	// text is the configuration as it is to be, and cfg what that means.
	saved, text edit.File
	cfg         *config.Config
	blocks      []Change
	book        *book
	files       []*file
	// newSecrets are to be stored, and oldSecrets removed.
	newSecrets map[string]string
	oldSecrets []string
}

// look starts a session that only reads clients' files.
func (m Manager) look() (*session, error) {
	machine, err := locate.Local()
	if err != nil {
		return nil, err
	}
	stateDir, err := state.DefaultDir()
	if err != nil {
		return nil, err
	}
	if m.ConfigPath, err = filepath.Abs(m.ConfigPath); err != nil {
		return nil, err
	}
	s := &session{Manager: m, machine: machine, secrets: secrets.New(stateDir), cfg: &config.Config{}, newSecrets: map[string]string{}, unlock: func() {}, verb: "Changed"}
	s.store = install.NewStore(stateDir, s.secrets)
	s.planner = install.Planner{ConfigPath: m.ConfigPath, StateDir: stateDir, OS: runtime.GOOS, Env: machine.Env, Dir: m.Dir}
	return s, nil
}

// lock starts a session that may write. The caller must unlock it.
func (m Manager) lock(ctx context.Context) (*session, error) {
	s, err := m.look()
	if err == nil && !m.DryRun {
		s.unlock, err = s.store.Lock(ctx, func() {
			s.notef("Waiting for another mcpherd command, which is changing files or has asked a question.")
		})
	}
	if err != nil {
		return nil, err
	}
	if s.book, err = s.openBook(ctx); err != nil {
		s.unlock()
		return nil, err
	}
	return s, nil
}

// open is [Manager.lock] for a command that needs a sound configuration, or none.
func (m Manager) open(ctx context.Context) (*session, error) {
	s, err := m.lock(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.loadConfig(); err != nil {
		s.unlock()
		return nil, err
	}
	return s, nil
}

func (s *session) loadConfig() (err error) {
	if exists(s.ConfigPath) {
		cfg, diagnostics := host.LoadConfig(s.ConfigPath, host.Options{})
		if diagnostics.HasErrors() {
			return diagnostics
		}
		s.cfg = cfg
	}
	s.saved, err = edit.Open(s.ConfigPath)
	s.text = s.saved.Outlined()
	return err
}

// decode loads a version of the configuration, so that no change can spoil it.
func (s *session) decode(text edit.File) (cfg *config.Config, err error) {
	file, diagnostics := hclsyntax.ParseConfig([]byte(text.Text()), s.ConfigPath, hcl.InitialPos)
	if !diagnostics.HasErrors() {
		cfg, diagnostics = host.DecodeConfig(file.Body, filepath.Dir(s.ConfigPath), host.Options{})
	}
	if diagnostics.HasErrors() {
		return nil, fmt.Errorf("%s cannot take the change: %s", s.ConfigPath, diagnostics.Error())
	}
	return cfg, nil
}

func (s *session) setConfig(text edit.File) error {
	cfg, err := s.decode(text)
	if err == nil {
		s.text, s.cfg = text.Outlined(), cfg
	}
	return err
}

// setBlock is for one of many changes, each within a server's block. It loads only that
// server, and leaves s.cfg to a [session.setConfig] after the last.
func (s *session) setBlock(label string, text edit.File) error {
	_, err := s.decode(text.Only(label))
	if err == nil {
		s.text = text
	}
	return err
}

// findBinary settles how entries are to start mcpherd.
func (s *session) findBinary() error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	if s.planner.Binary, err = install.StablePath(executable, os.Args[0], s.planner.Env); err != nil {
		return err
	}
	s.planner.ConfigIsDefault = s.machine.FindsConfig(s.planner.Binary, s.ConfigPath)
	return nil
}

func (s *session) warnIfFleeting() {
	if install.Fleeting(s.planner.Binary) {
		s.notef("mcpherd: entries will start %s, which looks temporary; move it to a lasting folder on your PATH, and run mcpherd sync", s.planner.Binary)
	}
}

// isOurs reports whether a link leads to this configuration's host.
func (s *session) isOurs(link install.Link) bool {
	if link.Config != "" {
		return locate.RealPath(link.Config) == locate.RealPath(s.ConfigPath)
	}
	// The shell's MCPHERD_CONFIG may be for this one command, and not the client's.
	usual, _ := configfile.DefaultPath()
	return locate.RealPath(usual) == locate.RealPath(s.ConfigPath) && os.Getenv("MCPHERD_CONFIG") == ""
}

func (s *session) sayf(format string, args ...any)  { s.Report.Say(fmt.Sprintf(format, args...)) }
func (s *session) notef(format string, args ...any) { s.Report.Note(fmt.Sprintf(format, args...)) }

// noteOn says something about an entry.
func (s *session) noteOn(file, name, format string, args ...any) {
	s.Report.Note(about(file, name, format, args...))
}

func about(file, name, format string, args ...any) string {
	return fmt.Sprintf("%s: %.200q: %s", file, name, fmt.Sprintf(format, args...))
}

func (s *session) failIf(err error) {
	if err != nil {
		s.Report.Fail(err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
