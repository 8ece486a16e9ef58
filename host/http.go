package host

import (
	"context"
	"net/http"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/listener"
)

// Handler returns the host's Streamable HTTP endpoint: /mcp, /mcp/<server> and
// /healthz. It checks hosts, origins and the token as the configuration's
// listener says, but does not listen: the address and TLS are the caller's.
func (h *Host) Handler() (http.Handler, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listener == nil {
		settings := h.listenerSettings
		var err error
		if settings.Token, err = h.Token(); err != nil {
			return nil, err
		}
		h.listener = listener.New(h.gateway, settings, listener.Limits{})
		h.listener.Metrics = h.metrics
	}
	return h.listener, nil
}

// Token returns the bearer token that [Host.Handler] requires: the configured
// one, or else one that is kept in the state folder. It is empty if none is required.
func (h *Host) Token() (string, error) {
	if settings := h.listenerSettings; settings.NoAuth || settings.Token != "" {
		return settings.Token, nil
	}
	return listener.StoredToken(h.launcher.StateDir)
}

// Drain prepares for [Host.Close]. The handler refuses new work and reports
// itself unhealthy, while calls in flight get until ctx ends to finish.
func (h *Host) Drain(ctx context.Context) {
	h.gateway.StopAdmitting()
	h.mu.Lock()
	l := h.listener
	h.mu.Unlock()
	if l != nil {
		l.Drain(ctx)
	} else {
		h.gateway.AwaitCalls(ctx)
	}
}

func listenerSettings(cfg *config.Config) config.Listener {
	if cfg.Listener == nil {
		return config.Listener{}
	}
	return *cfg.Listener
}
