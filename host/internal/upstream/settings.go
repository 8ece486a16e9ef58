package upstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// settingPatience is how long a server gets to accept a level or a subscription.
	settingPatience = 5 * time.Second
	// relistenPause is the wait before a stream that has ended is opened again.
	relistenPause = 3 * time.Second
	// acknowledgePatience is how long a new stream's acknowledgement is awaited.
	acknowledgePatience = time.Second
)

// settings are what a server has been asked to report.
type settings struct {
	// acknowledged ends the wait for a modern server's acknowledgement.
	acknowledged atomic.Pointer[context.CancelFunc]

	// changing is held while the server is asked, so that changes reach it in order.
	changing sync.Mutex
	level    mcp.Level
	// topics is nil until the first subscription.
	topics map[mcp.Topic]bool
	// stream is a modern server's one subscriptions/listen, which endStream ends.
	stream    *Call
	endStream context.CancelFunc
}

// RequestWithin is [Peer.Request] with a limit on the wait.
func (p *Peer) RequestWithin(ctx context.Context, patience time.Duration, method string, params rawjson.Value) (rawjson.Value, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%s got no answer within %s", method, patience))
	defer cancel()
	return p.Request(ctx, method, params)
}

// RaiseLevel gives a server that speaks a legacy revision the log level, if it is more verbose than any so far.
func (p *Peer) RaiseLevel(ctx context.Context, level mcp.Level) { p.setLevel(ctx, level, false) }

// SetLevel is [Peer.RaiseLevel] that may lower it too.
func (p *Peer) SetLevel(ctx context.Context, level mcp.Level) { p.setLevel(ctx, level, true) }

func (p *Peer) setLevel(ctx context.Context, level mcp.Level, mayLower bool) {
	if level == "" || !p.identity().Capabilities().Get("logging").Exists() {
		return
	}
	s := &p.settings
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.level == "" || !s.level.Admits(level) || mayLower && s.level != level {
		s.level = level
		// A server that refuses logs as it would have anyway.
		ctx, cancel := context.WithTimeout(ctx, settingPatience)
		defer cancel()
		_, _ = p.request(ctx, mcp.SetLevel, rawjson.Object("level", rawjson.String(string(level))))
	}
}

// Subscribe has the server report on each of the topics that is wanted, and
// no longer on the others, and returns its refusals. The first call also has a
// modern server report changes to its lists.
func (p *Peer) Subscribe(ctx context.Context, topics []mcp.Topic, wanted func(mcp.Topic) bool) map[mcp.Topic]error {
	s := &p.settings
	s.changing.Lock()
	defer s.changing.Unlock()
	refusals := map[mcp.Topic]error{}
	changed := s.topics == nil
	if changed {
		s.topics = map[mcp.Topic]bool{}
	}
	for _, topic := range topics {
		want := wanted(topic)
		if want == s.topics[topic] {
			continue
		}
		changed = true
		delete(s.topics, topic)
		if err := p.subscribeOne(ctx, topic, want); want && err != nil {
			refusals[topic] = err
		} else if want {
			s.topics[topic] = true
		}
	}
	if changed && p.IsModern() {
		p.listen(ctx)
	}
	return refusals
}

func (p *Peer) subscribeOne(ctx context.Context, topic mcp.Topic, want bool) error {
	if p.IsModern() || topic.Kind != mcp.ResourceTopic {
		return nil
	}
	method := mcp.Unsubscribe
	if want {
		method = mcp.Subscribe
	}
	_, err := p.RequestWithin(ctx, settingPatience, method, rawjson.Object("uri", rawjson.String(topic.Name)))
	return err
}

// listen opens the one stream that a modern server gets for all of its clients.
// The caller holds p.settings.changing.
func (p *Peer) listen(ctx context.Context) {
	s := &p.settings
	// The old one goes first: some servers keep one set of subscriptions for a
	// connection, and would drop the new stream's along with it.
	if s.stream != nil {
		s.endStream()
		s.stream.Close()
		s.stream = nil
		_, _ = p.RequestWithin(ctx, acknowledgePatience, mcp.Discover, nil) // By its answer, the server has read that.
	}
	var filter rawjson.Value
	for _, list := range []mcp.List{mcp.Tools, mcp.Prompts, mcp.Resources} {
		if p.identity().Capabilities().Get(list.Capability(), "listChanged").IsTrue() {
			filter = filter.With(list.Filter(), rawjson.Value("true"))
		}
	}
	if filter = mcp.WithTopics(filter, slices.Collect(maps.Keys(s.topics))); filter == nil {
		return
	}

	settled, settle := context.WithTimeout(ctx, acknowledgePatience)
	defer settle()
	s.acknowledged.Store(&settle)
	request := jsonrpc.Request(rawjson.Int(0), mcp.Listen, p.self.Load().Stamp(rawjson.Object("notifications", filter)))
	if stream, err := p.Send(request, CallOptions{}); err == nil {
		var open context.Context
		open, s.endStream = context.WithCancel(p.life)
		s.stream = stream
		go p.relisten(open, stream, settle)
		<-settled.Done()
	}
}

// relisten opens the stream again when it ends, unless it was refused.
func (p *Peer) relisten(open context.Context, stream *Call, settle func()) {
	answer, _ := stream.Wait(open)
	refused := answer.Error.Exists()
	stream.Close()
	settle()
	if refused {
		return
	}
	select {
	case <-open.Done():
	case <-time.After(relistenPause):
	}
	p.settings.changing.Lock()
	defer p.settings.changing.Unlock()
	if open.Err() == nil {
		p.listen(p.life)
		p.Handler.ListsChanged(mcp.Lists(), false)
	}
}
