package resolve

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

// Outdated reports whether a secret or the env_file has changed since the spec was
// resolved. For a server with neither, it costs nothing.
func (s *Spec) Outdated() bool { return s.revision != "" && s.revision != s.currentRevision() }

func (s *Spec) currentRevision() string {
	var versions []string
	for _, name := range slices.Sorted(slices.Values(s.secrets)) {
		versions = append(versions, s.servers.Secrets.Version(name))
	}
	if s.envFile != "" {
		versions = append(versions, stamp([]string{s.envFile}))
	}
	if versions == nil {
		return ""
	}
	return state.Hash(versions...)
}

func (s *Spec) reveal(ctx context.Context) (settings json.RawMessage, secrets []string, err error) {
	if len(s.secrets) == 0 {
		return s.settings, nil, nil
	}
	return s.servers.Secrets.Reveal(ctx, s.Server.Transport, slices.Concat(s.servers.Env, s.Client.Env), s.Client.Dir)
}
