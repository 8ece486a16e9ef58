// Package lookup finds the server that a user means by a word on the command line.
package lookup

import (
	"errors"
	"fmt"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
)

// ErrAmbiguous reports a name that several servers have, each in its own workspaces.
var ErrAmbiguous = errors.New("several servers are named")

// Server finds one by its label, or else by a name that it alone has. Its error is
// [host.ErrUnknownServer] or [ErrAmbiguous].
func Server(servers []config.Server, word string) (config.Server, error) {
	var named []config.Server
	for _, server := range servers {
		if server.Label == word {
			return server, nil
		}
		if server.Name == word && word != "" {
			named = append(named, server)
		}
	}
	switch len(named) {
	case 0:
		return config.Server{}, fmt.Errorf("%w: %q; there are %q", host.ErrUnknownServer, word, Labels(servers))
	case 1:
		return named[0], nil
	}
	return config.Server{}, fmt.Errorf("%w %q; give one of the labels %q", ErrAmbiguous, word, Labels(named))
}

// Labels returns those of the servers, in order.
func Labels(servers []config.Server) (labels []string) {
	for _, server := range servers {
		labels = append(labels, server.Label)
	}
	return labels
}
