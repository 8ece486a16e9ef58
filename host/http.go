package host

import (
	"net/http"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/host/internal/listener"
)

// Handler returns the host's Streamable HTTP endpoint: /mcp, /mcp/<server> and
// /healthz. It checks hosts, origins and the token as the configuration's
// listener says, but does not listen: the address and TLS are the caller's.
// [Options.Identify] gives its requests a workspace, an identity and a profile.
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
		if h.identify != nil {
			h.listener.Identify = func(r *http.Request) (gateway.Client, error) {
				client, err := h.identify(r)
				return client.internal(), err
			}
		}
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

func listenerSettings(cfg *config.Config) config.Listener {
	if cfg.Listener == nil {
		return config.Listener{}
	}
	return *cfg.Listener
}
