package gateway

import (
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// maxTaskTTL also stands in for a TTL that is not given.
	maxTaskTTL = 24 * time.Hour
	// resultPatience is how long a finished task's result keeps its server up.
	resultPatience = time.Minute
	// maxTasks is how many tasks are tracked for one server.
	maxTasks = 10_000
)

// A task is work that goes on after its call was answered. Until it finishes, or
// its TTL ends, it counts as a call in flight.
type task struct {
	owner *Session
	// release lets the server go. It may be called more than once.
	release func()
	expiry  *time.Timer
}

// trackTask notes what a response says about tasks, and returns it without the
// tasks of other clients.
func (x *exchange) trackTask(msg jsonrpc.Message) jsonrpc.Message {
	sh, params := x.share, x.original.Params
	switch method := x.original.Method; {
	case method == mcp.TaskResult:
		sh.releaseTask(params.Get("taskId").Text(), 0)
	case method == mcp.ListTasks && msg.Result.IsObject():
		result := mapArray(msg.Result, "tasks", func(t rawjson.Value) rawjson.Value {
			// A task that we no longer track may be anyone's.
			if sh.server.Scope != config.ScopeSession && sh.ownerOf(t.Get("taskId").Text()) != x.session {
				return nil
			}
			return t
		})
		return jsonrpc.Response(msg.ID, result)
	case strings.HasPrefix(method, "tasks/"):
		sh.observeTask(msg.Result, x.original.client.IsModern())
	case len(msg.Raw) >= jsonrpc.Large:
	case x.original.client.IsModern() && msg.Result.Get("resultType").Is("task"):
		x.beginTask(msg.Result, msg.Result.Get("ttlMs"))
	case !x.original.client.IsModern() && x.original.wantsTask && msg.Result.Get("task").IsObject():
		x.beginTask(msg.Result.Get("task"), msg.Result.Get("task", "ttl"))
	}
	return msg
}

// beginTask moves the exchange's lease to the task.
func (x *exchange) beginTask(created, ttlMs rawjson.Value) {
	sh, id, ttl := x.share, created.Get("taskId").Text(), maxTaskTTL
	if ms, ok := ttlMs.Int(); ok && ms < ttl.Milliseconds() {
		ttl = time.Duration(ms) * time.Millisecond
	}
	x.mu.Lock()
	lease, call := x.lease, x.call
	x.lease = nil
	x.mu.Unlock()
	if lease == nil {
		return
	}
	lease.Yield()
	unfollow := lease.Peer.Follow(call)
	t := &task{owner: x.session, release: func() {
		unfollow()
		lease.Release(true)
	}}

	sh.mu.Lock()
	tracked := id != "" && sh.tasks[id] == nil && len(sh.tasks) < maxTasks
	if tracked {
		sh.tasks[id] = t
		t.expiry = time.AfterFunc(ttl, func() {
			t.release()
			sh.mu.Lock()
			defer sh.mu.Unlock()
			delete(sh.tasks, id)
		})
	}
	sh.mu.Unlock()
	if !tracked {
		t.release()
	}
	sh.observeTask(created, x.original.client.IsModern())
}

// observeTask looks for word that a task has ended. withResult says that such
// word carries the result; otherwise the client has yet to fetch it.
func (sh *share) observeTask(status rawjson.Value, withResult bool) {
	id := status.Get("taskId").Text()
	switch state := status.Get("status"); {
	case state.Is("cancelled"), withResult && (state.Is("completed") || state.Is("failed")):
		sh.releaseTask(id, 0)
	case state.Is("completed"), state.Is("failed"):
		sh.releaseTask(id, resultPatience)
	}
}

func (sh *share) releaseTask(id string, after time.Duration) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if t := sh.tasks[id]; t != nil {
		time.AfterFunc(after, t.release)
	}
}

func (sh *share) ownerOf(taskID string) *Session {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if t := sh.tasks[taskID]; t != nil {
		return t.owner
	}
	return nil
}

// taskOwner returns the client of the task that a server's message is about, if any.
func (sh *share) taskOwner(msg jsonrpc.Message) *Session {
	if id := msg.Params.Get(mcp.Meta, mcp.MetaRelatedTask, "taskId"); id != nil {
		return sh.ownerOf(id.Text())
	}
	return sh.ownerOf(msg.Params.Get("taskId").Text())
}

// dropTasks forgets the tasks of a server that is stopping.
func (sh *share) dropTasks() {
	sh.mu.Lock()
	tasks := sh.tasks
	sh.tasks = map[string]*task{}
	sh.mu.Unlock()
	for _, t := range tasks {
		t.expiry.Stop()
		t.release()
	}
}
