package daemon

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/control"
)

// A door turns away the HTTP connections that are over the limit, and tells them why.
type door struct {
	limits  control.ConnectionLimits
	handler http.Handler
	open    atomic.Int64
}

// overLimit is a key in the context of a connection that is to be turned away.
type overLimit struct{}

func (d *door) admit(ctx context.Context, _ net.Conn) context.Context {
	if d.open.Add(1) > int64(d.limits.Served) {
		return context.WithValue(ctx, overLimit{}, true)
	}
	return ctx
}

func (d *door) track(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		d.open.Add(-1)
	}
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Context().Value(overLimit{}) == nil {
		d.handler.ServeHTTP(w, r)
		return
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second)) // Its body may never come.
	w.Header().Set("Connection", "close")
	w.Header().Set("Retry-After", "1")
	http.Error(w, d.limits.Refusal().Error(), http.StatusServiceUnavailable)
}
