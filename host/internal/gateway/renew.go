package gateway

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// relistenPause is the wait before a stream that has ended is opened again.
	relistenPause = 3 * time.Second
	// acknowledgePatience is how long a new stream's acknowledgement is awaited.
	acknowledgePatience = time.Second
)

// wantedURIs returns what the members watch.
func (sh *share) wantedURIs() map[string]bool {
	wanted := map[string]bool{}
	for _, b := range sh.currentMembers() {
		for _, uri := range b.subscribedURIs() {
			wanted[uri] = true
		}
	}
	return wanted
}

// renewSubscriptions brings the server in line with what its members watch, and
// returns its refusals by URI.
func (sh *share) renewSubscriptions() map[string]error {
	sh.renewing.Lock()
	defer sh.renewing.Unlock()
	sh.instance.SetSubscribed(len(sh.wantedURIs()) > 0)
	if l := sh.running(); l != nil {
		return l.syncSubscriptions(l.peer.Context())
	}
	return nil
}

func (l *link) syncSubscriptions(ctx context.Context) map[string]error {
	l.setting.Lock()
	defer l.setting.Unlock()
	wanted := l.wantedURIs()
	if l.peer.IsModern() {
		if l.listening == nil || !maps.Equal(wanted, l.subscribed) {
			l.listen(ctx, wanted)
		}
		return nil
	}

	send := func(method, uri string) error {
		ctx, cancel := context.WithTimeoutCause(ctx, settingPatience, errors.New(method+" got no answer"))
		defer cancel()
		_, err := l.peer.Request(ctx, method, rawjson.Object("uri", rawjson.String(uri)))
		return err
	}
	refusals := map[string]error{}
	for uri := range wanted {
		if !l.subscribed[uri] {
			refusals[uri] = send(mcp.Subscribe, uri)
			if refusals[uri] == nil {
				l.subscribed[uri] = true
			}
		}
	}
	for uri := range l.subscribed {
		if !wanted[uri] {
			delete(l.subscribed, uri)
			_ = send(mcp.Unsubscribe, uri) // Its updates are dropped either way.
		}
	}
	return refusals
}

// listen holds the one subscriptions/listen that a modern server gets for all of
// its clients. The caller holds l.setting.
func (l *link) listen(ctx context.Context, uris map[string]bool) {
	var filter rawjson.Value
	for _, list := range []mcp.List{mcp.Tools, mcp.Prompts, mcp.Resources} {
		if l.currentEntry().Capabilities().Get(list.Capability(), "listChanged").IsTrue() {
			filter = filter.With(list.Filter(), rawjson.Value("true"))
		}
	}
	if len(uris) > 0 {
		filter = filter.With("resourceSubscriptions", rawjson.Strings(slices.Sorted(maps.Keys(uris))))
	}
	// The old one goes first: some servers keep one set of subscriptions for a
	// connection, and would drop the new stream's along with it.
	if l.listening != nil {
		l.peer.Cancel(l.listening, nil)
		barrier, cancel := context.WithTimeout(ctx, acknowledgePatience)
		_, _ = l.peer.Request(barrier, mcp.Discover, nil) // By its answer, the server has read that.
		cancel()
	}
	l.listening, l.subscribed = nil, uris
	if filter == nil {
		return
	}

	settled, settle := context.WithTimeout(ctx, acknowledgePatience)
	defer settle()
	l.mu.Lock()
	l.onAcknowledged = settle
	l.mu.Unlock()
	l.listening = &upstream.Call{Endless: true}
	l.listening.Request = jsonrpc.Request(rawjson.Int(0), mcp.Listen, l.offer.Stamp(rawjson.Object("notifications", filter)))
	l.listening.Receiver = &upstreamListen{link: l, call: l.listening, settle: settle}
	l.peer.Send(l.listening)
	<-settled.Done()
}

func (l *link) acknowledged() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.onAcknowledged != nil {
		l.onAcknowledged()
	}
}

// An upstreamListen opens the stream again when it ends, unless it was refused.
type upstreamListen struct {
	link   *link
	call   *upstream.Call
	settle func()
}

func (*upstreamListen) Progress(jsonrpc.Message) {}

func (u *upstreamListen) Reply(msg jsonrpc.Message) {
	u.settle()
	if msg.Err() == nil {
		u.Fail(nil)
	}
}

func (u *upstreamListen) Fail(error) {
	u.settle()
	l := u.link
	time.AfterFunc(relistenPause, func() {
		l.setting.Lock()
		defer l.setting.Unlock()
		if l.listening == u.call && l.peer.Context().Err() == nil {
			l.listening = nil
			l.listen(l.peer.Context(), l.subscribed)
			l.markStale(mcp.Lists()...)
		}
	})
}
