package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/net/netutil"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// A webServer is the HTTP listener of serve.
type webServer struct {
	server *http.Server
	failed chan error
}

func listen(h *host.Host, settings config.Listener, logger hclog.Logger) (*webServer, error) {
	handler, err := h.Handler()
	if err != nil {
		return nil, err
	}
	door := &door{limits: control.Limits(), handler: handler}
	w := &webServer{failed: make(chan error, 1), server: &http.Server{
		Handler: door, ConnContext: door.admit, ConnState: door.track,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Minute,
		ErrorLog: logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}}
	scheme, serve := "http", w.server.Serve
	if settings.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("the listener's tls_cert %s and tls_key %s: %w", settings.TLSCert, settings.TLSKey, err)
		}
		w.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
		scheme, serve = "https", func(l net.Listener) error { return w.server.ServeTLS(l, "", "") }
	}
	socket, err := net.Listen("tcp", cmp.Or(settings.Address, config.DefaultAddress))
	if err != nil {
		return nil, fmt.Errorf("the listener cannot start: %w", err)
	}

	details := []any{"url", scheme + "://" + socket.Addr().String() + "/mcp"}
	if dir, err := state.DefaultDir(); err == nil && !settings.NoAuth && settings.Token == "" {
		details = append(details, "token_file", state.TokenPath(dir))
	}
	logger.Info("listening", details...)
	if scheme == "http" && !socket.Addr().(*net.TCPAddr).IP.IsLoopback() {
		logger.Warn("the token crosses the network in the clear; set tls_cert and tls_key, or put a TLS proxy in front")
	}
	go func() { w.failed <- serve(netutil.LimitListener(socket, door.limits.Open)) }()
	return w, nil
}

// close lets the last answers go out first.
func (w *webServer) close() error {
	if w == nil || w.server == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if w.server.Shutdown(ctx) == nil {
		return nil
	}
	return w.server.Close()
}
