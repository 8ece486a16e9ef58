package budget

import (
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

// ServersOf lists a pool's backends for [Keeper.Start].
func ServersOf(p *pool.Pool) func() []Server {
	return func() (servers []Server) {
		for _, b := range p.Backends() {
			servers = append(servers, pooled{b})
		}
		return servers
	}
}

type pooled struct{ backend *backend.Backend }

func (p pooled) Usage() (shared.ServerUsage, bool) {
	usage, runs := p.backend.Instance.Usage()
	usage.Session = p.backend.Server().Scope == config.ScopeSession
	return usage, runs
}

func (p pooled) Memory(exact bool) uint64 {
	if exact {
		return proc.Memory(p.backend.Census())
	}
	return proc.ResidentMemory(p.backend.Census())
}

func (p pooled) StopIfIdle(since time.Time, reason string) bool {
	return p.backend.Instance.StopIfIdle(since, reason)
}
