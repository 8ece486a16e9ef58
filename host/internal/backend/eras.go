package backend

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// slowHandshake is longer than a server takes that is merely silent on server/discover.
const slowHandshake = 12 * time.Second

// otherEra is what a connection speaks beside the era of its handshake.
type otherEra struct {
	// trying is held while the server is asked, and guards the rest.
	trying   sync.Mutex
	tried    bool
	revision string
}

// handshake opens in the era of the client that the server was started for, unless
// it is known to lack that. Some stdio servers exit or fall silent when server/discover
// comes first. That goes on record at once, as this host may not try again.
func (c *connection) handshake(ctx context.Context, known *catalog.Entry) (rawjson.Value, error) {
	spec, began := c.spec, time.Now()
	switch protocol := spec.Server.Protocol; {
	case protocol == config.ProtocolLegacy:
		return c.peer.Handshake(ctx, spec.Offer, upstream.Legacy)
	case protocol == config.ProtocolModern:
		return c.peer.Handshake(ctx, spec.Offer, upstream.Modern)
	case c.peer.Remote && known == nil && !spec.Client.Hello.IsModern():
		// A modern server may object to initialize, and server/discover costs no session.
		identity, err := c.peer.Handshake(ctx, spec.Offer, upstream.Modern, upstream.Legacy)
		if revisions := slices.Collect(identity.Get("supportedVersions").Elements()); !slices.ContainsFunc(revisions, func(r rawjson.Value) bool { return mcp.IsLegacy(r.Text()) }) {
			return identity, err
		}
		return c.peer.Handshake(ctx, spec.Offer, upstream.Legacy, upstream.Modern)
	case spec.IsLegacyOnly() || !spec.Client.Hello.IsModern() && !known.IsModern():
		identity, err := c.peer.Handshake(ctx, spec.Offer, upstream.Legacy, upstream.Modern)
		if c.peer.IsModern() && err == nil || err != nil && c.backend.suspectsDiscover.Load() {
			c.backend.noteLegacyOnly(false) // So it was not server/discover that it minded.
		}
		c.backend.suspectsDiscover.Store(false)
		return identity, err
	}

	patient := ctx
	if !c.peer.Remote {
		// One that has fallen silent cannot be told from one that is slow to start.
		var cancel context.CancelFunc
		patient, cancel = awake.WithTimeout(ctx, spec.Server.ConnectTimeout/3, nil)
		defer cancel()
	}
	identity, err := c.peer.Handshake(patient, spec.Offer, upstream.Modern, upstream.Legacy)
	switch {
	case err == nil && !c.peer.IsModern() && time.Since(began) < slowHandshake:
		c.backend.noteLegacyOnly(true)
	case err != nil && !c.peer.Remote && !errors.Is(context.Cause(ctx), supervise.ErrStopped):
		c.backend.noteLegacyOnly(true)
		c.backend.suspectsDiscover.Store(true)
		if ctx.Err() == nil {
			err = supervise.ErrStartAgain
		}
	}
	return identity, err
}

func (b *Backend) noteLegacyOnly(only bool) {
	stamp := b.Spec().Stamp()
	b.learn(func(t *catalog.Traits) {
		if t.LegacyOnly, t.Stamp = (time.Time{}), ""; only {
			t.LegacyOnly, t.Stamp = time.Now(), stamp
		}
	})
}

// revisionFor returns the revision in which to pass on a call. A stdio server that
// clients of both eras share is asked, at a quiet moment, to speak both.
func (l *Lease) revisionFor(client mcp.Client) string {
	c := l.conn
	first := c.peer.Revision()
	if client.IsModern() == c.peer.IsModern() || c.peer.Remote || c.spec.Server.Protocol != config.ProtocolAuto ||
		client.IsModern() == c.spec.Client.Hello.IsModern() || c.spec.IsLegacyOnly() {
		return first
	}
	other := &c.otherEra
	other.trying.Lock()
	defer other.trying.Unlock()
	if !other.tried && c.workload.Idle() {
		var err error
		other.tried = true
		other.revision, err = c.peer.OpenOtherEra(c.spec.Offer)
		if silent := errors.Is(err, upstream.ErrTimeout); client.IsModern() && (silent || c.peer.Context().Err() != nil) {
			c.backend.noteLegacyOnly(true)
			l.held.Doubt()
		}
	}
	if other.revision == "" {
		return first
	}
	return other.revision
}
