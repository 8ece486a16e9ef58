package pluginrpc

import (
	"sync"

	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
	"github.com/mcpherd/mcpherd/shared"
)

// An outbox queues frames, so that a frozen plugin holds no sender up.
type outbox struct {
	stream pb.Transport_ConnectClient
	limit  int

	mu     sync.Mutex
	queue  []*pb.HostFrame // the first is being sent
	queued int
}

func (o *outbox) put(frames ...*pb.HostFrame) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued > o.limit {
		return &shared.Failure{Message: "its transport plugin is not reading", NotRun: true}
	}
	if len(o.queue) == 0 {
		go o.drain()
	}
	for _, frame := range frames {
		o.queue, o.queued = append(o.queue, frame), o.queued+len(frame.GetMessage().GetData())
	}
	return nil
}

func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 {
		frame := o.queue[0]
		o.mu.Unlock()
		_ = o.stream.Send(frame) // The reader reports a broken stream.
		o.mu.Lock()
		o.queue[0], o.queue, o.queued = nil, o.queue[1:], o.queued-len(frame.GetMessage().GetData())
	}
}
