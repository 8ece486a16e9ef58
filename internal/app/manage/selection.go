package manage

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
)

// A Selection chooses files.
type Selection struct {
	// Client is empty for all that are found.
	Client dialect.Client
	// Files, if there are any, stand in for the client's own.
	Files []string
	// Project admits the working directory's files, and those that git tracks.
	Project bool
}

func (s *session) selectClients(choice Selection) ([]dialect.Client, error) {
	found := s.machine.Found()
	switch client := choice.Client; {
	case client == "" && len(found) == 0:
		return nil, errors.New("no client was found; name one and its file")
	case client == "":
		return found, nil
	case len(choice.Files) > 0, slices.Contains(found, client), choice.Project && len(s.machine.Project(client, s.Dir)) > 0:
		return []dialect.Client{client}, nil
	}
	s.sources(choice.Client, choice) // It mentions a project's files.
	return nil, fmt.Errorf("there is no %s; name the file of %s if it is elsewhere", strings.Join(s.machine.UserPaths(choice.Client), " or "), choice.Client)
}

func (s *session) named(client dialect.Client, files []string) (sources []dialect.Source) {
	for _, path := range files {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.Dir, path)
		}
		sources = append(sources, s.machine.Named(client, filepath.Clean(path)))
	}
	return sources
}

func (s *session) sources(client dialect.Client, choice Selection) []dialect.Source {
	if len(choice.Files) > 0 {
		return s.named(client, choice.Files)
	}
	sources := s.machine.User(client)
	for _, source := range s.machine.Project(client, s.Dir) {
		if choice.Project {
			sources = append(sources, source)
		} else {
			s.notef("%s: not read: it is a project's, and needs --project", source.Path)
		}
	}
	return sources
}
