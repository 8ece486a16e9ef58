package gateway

import (
	"time"
	"unique"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// keepUnused is how long a workspace's server stays after its last client has left,
// if its idle timeout does not stop it first.
const keepUnused = 5 * time.Minute

// The gateway's reasons for ending or replacing a server. They become metric
// labels and reach clients, so each is one word.
const (
	reasonUnused        = "unused"
	reasonClientChanged = "client_changed"
	reasonReload        = "reload"
	reasonStop          = "stop"
	reasonRestart       = "restart"
	reasonShutdown      = "shutdown"
	reasonHostRestart   = "host_restart"
)

// A shareKey is equal for the clients that may use one process.
type shareKey struct {
	kind    unique.Handle[kind]
	session *Session // for session scope
	dir     string   // for workspace scope
	// roots is what a workspace's clients answer to roots/list, and empty while
	// they have not.
	roots string
}

// A kind is the part of a key that comes from the target.
type kind struct{ settings, identity, offer string }

func keyFor(t *target, s *Session, roots jsonrpc.Message) shareKey {
	key := shareKey{kind: t.kind}
	switch t.server.Scope {
	case config.ScopeSession:
		key.session = s
	case config.ScopeWorkspace:
		key.dir = s.Dir
		if t.offersRoots {
			key.roots = string(roots.Result) + string(roots.Error)
		}
	case config.ScopeGlobal:
	}
	return key
}

// join makes b a member of the share for key, and of no other.
func (g *Gateway) join(b *binding, t *target, key shareKey) *share {
	g.mu.Lock()
	defer g.mu.Unlock()
	old, sh := b.share.Load(), g.shares[key]
	rootless := key
	rootless.roots = ""
	switch {
	case sh != nil:
	case old != nil && old.key == rootless && g.shares[rootless] == old:
		// It was started for its lists, and is the first comer's to keep. The
		// other members will move out if their roots turn out to differ.
		delete(g.shares, rootless)
		sh, old.key = old, key
		g.shares[key] = sh
	default:
		sh = newShare(g, t, key)
		g.shares[key] = sh
	}
	if g.life.Err() != nil {
		delete(g.shares, key)
		sh.instance.Close(reasonShutdown) // It is new and has not started, so this does not wait.
	}
	if sh != old {
		b.share.Store(sh)
		g.leaveLocked(b, old, reasonMoved(old, sh))
		sh.addMember(b) // Only now, as it has one place.
	}
	return sh
}

func reasonMoved(from, to *share) string {
	if from != nil && !from.sameServer(to.target) {
		return reasonReload
	}
	return reasonClientChanged
}

func (g *Gateway) leave(b *binding, reason string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.leaveLocked(b, b.share.Load(), reason)
}

// leaveLocked takes b out of sh. With a reason, b's session goes on, and its calls
// are left to finish.
func (g *Gateway) leaveLocked(b *binding, sh *share, reason string) {
	if sh == nil || sh.removeMember(b) > 0 || g.shares[sh.key] != sh {
		return
	}
	awaitsRoots := sh.offersRoots && sh.key.roots == "" && !sh.currentEntry().IsModern()
	switch useless := sh.key.session != nil || awaitsRoots || sh.err != nil; {
	case useless && reason != "":
		g.retire(sh, reason)
	case useless:
		g.discard(sh, reasonUnused)
	case sh.key.dir != "" || sh.key.roots != "":
		if sh.linger != nil {
			sh.linger.Stop()
		}
		sh.linger = time.AfterFunc(keepUnused, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			if g.shares[sh.key] == sh && len(sh.currentMembers()) == 0 {
				g.discard(sh, reasonUnused)
			}
		})
	}
}

// discard closes a share. The caller holds g.mu.
func (g *Gateway) discard(sh *share, reason string) {
	g.remove(sh)
	g.closing.Go(func() { sh.instance.Close(reason) })
}

func (g *Gateway) remove(sh *share) {
	delete(g.shares, sh.key)
	if sh.linger != nil {
		sh.linger.Stop()
	}
}
