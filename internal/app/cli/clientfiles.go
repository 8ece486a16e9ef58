package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// notef says something about an entry, on stderr.
func (a *app) notef(file, name, format string, args ...any) {
	fmt.Fprintf(a.stderr, "%s: %.200q: %s\n", file, name, fmt.Sprintf(format, args...))
}

// sayf prints a line that may hold text from a client's file.
func (a *app) sayf(format string, args ...any) {
	fmt.Fprintln(a.stdout, printable.Text(fmt.Sprintf(format, args...)))
}

// findSources returns the named files, or else the user's own of one client or all.
func findSources(client dialect.Client, files []string) ([]dialect.Source, error) {
	machine, err := locate.Local()
	if err != nil {
		return nil, err
	}
	var sources []dialect.Source
	for _, file := range files {
		path, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		sources = append(sources, machine.Named(client, path))
	}
	for _, each := range dialect.Clients() {
		if len(files) == 0 && (client == "" || client == each) {
			sources = append(sources, machine.User(each)...)
		}
	}
	return sources, nil
}

// openConfig returns the configuration, which need not exist, and its absolute
// path. One with a mistake is not added to.
func (a *app) openConfig() (*serverblock.File, string, error) {
	path, err := a.configFile()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, "", err
	}
	cfg := &config.Config{}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		loaded, diagnostics := host.LoadConfig(path, host.Options{})
		if diagnostics.HasErrors() {
			_ = host.WriteDiagnostics(a.stderr, diagnostics) // That writer cannot fail.
			return nil, "", errReported
		}
		cfg = loaded
	}
	file, err := serverblock.Open(path, cfg)
	return file, path, err
}

func clientNames() (names []string) {
	for _, client := range dialect.Clients() {
		names = append(names, string(client))
	}
	return names
}

func clientNamed(name string) (dialect.Client, error) {
	for _, client := range dialect.Clients() {
		if strings.EqualFold(name, string(client)) {
			return client, nil
		}
	}
	return "", usagef("%q is not one of %s", name, strings.Join(clientNames(), ", "))
}
