package backend

import (
	"cmp"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/confine"
)

// Sandbox returns the report of the server's latest start. It is nil if the server
// has no sandbox, or has not run.
func (b *Backend) Sandbox() (report *confine.Report) {
	if c := b.offered.connection(); c != nil {
		report = c.process.Sandbox()
	}
	return cmp.Or(report, b.lastSandbox.Load())
}

// Sandboxed reports whether the server has a sandbox.
func (l *Lease) Sandboxed() bool { return l.conn.spec.Sandboxed }

// DeniedSince lists what its sandbox has refused from that time on.
func (l *Lease) DeniedSince(then time.Time) []string {
	return l.conn.backend.Sandbox().DeniedSince(then)
}
