package backend

import (
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// maxTaskTTL also stands in for a TTL that is not given.
	maxTaskTTL = 24 * time.Hour
	// resultPatience is how long a finished task's result keeps its server up.
	resultPatience = time.Minute
	// orphanPatience is how long a task puts off the idle stop, for its client to return.
	orphanPatience = 5 * time.Minute
	// maxTasks is how many tasks are tracked for one server.
	maxTasks = 10_000
)

// tasks is a server's work that goes on after its call was answered.
type tasks struct {
	mu   sync.Mutex
	byID map[string]*task
}

// A task counts as a call in flight until it finishes, its TTL ends or its client
// leaves. So does a modern client's gathering of input, under an id of our making.
type task struct {
	// owner is nil once it has left. Whoever then names the task takes it over.
	owner   *Member
	created time.Time
	ended   bool
	// release lets the server go. It may be called more than once.
	release func()
	expiry  *time.Timer
}

func taskID(msg jsonrpc.Message) string {
	if id := msg.Params.Get(mcp.Meta, mcp.MetaRelatedTask, "taskId"); id != nil {
		return id.Text()
	}
	return msg.Params.Get("taskId").Text()
}

// inputID names the gathering of input for a request, which its retry ends.
func inputID(request jsonrpc.Message, requestState rawjson.Value) string {
	return state.Hash(request.Method, mcp.Subject(request).Text(), requestState.Text())
}

// Continues returns the backend whose earlier work for the client a request takes
// up, or nil. That may be one that the client has since moved away from.
func (m *Member) Continues(request jsonrpc.Message) *Backend {
	id := taskID(request)
	if !mcp.AboutTask(request.Method) {
		requestState := request.Params.Get("requestState")
		if requestState == nil && request.Params.Get("inputResponses") == nil {
			return nil
		}
		id = inputID(request, requestState)
	}
	for _, c := range m.connections() {
		if owner, known := c.tasks.ownerOf(id); owner == m || known && owner == nil {
			return c.backend
		}
	}
	return nil
}

// IsForeign reports whether a request is about another client's task.
func (m *Member) IsForeign(request jsonrpc.Message) bool {
	c := m.Backend().running()
	if c == nil {
		return false
	}
	owner, known := c.tasks.ownerOf(taskID(request))
	return known && owner != m && owner != nil
}

// trackTasks notes what an answer says about tasks, and returns it without the
// tasks of other clients.
func (l *Lease) trackTasks(answer jsonrpc.Message) jsonrpc.Message {
	t, request, result, modern := &l.conn.tasks, l.request, answer.Result, l.revision == mcp.Modern
	if modern && mcp.TakesInput(request.Method) {
		t.forget(inputID(request, request.Params.Get("requestState")))
	}
	switch {
	case request.Method == mcp.TaskResult:
		t.release(taskID(request), 0)
	case request.Method == mcp.ListTasks && result.IsObject() && l.conn.spec.Server.Scope != config.ScopeSession:
		return jsonrpc.Response(answer.ID, result.Map("tasks", func(listed rawjson.Value) rawjson.Value {
			// A task that we no longer track may be anyone's.
			if owner, _ := t.ownerOf(listed.Get("taskId").Text()); owner != l.member {
				return nil
			}
			return listed
		}))
	case mcp.AboutTask(request.Method):
		if owner, _ := t.ownerOf(taskID(request)); owner == nil && result.Get("status").IsString() {
			l.bequeath(result)
		}
		t.observe(result, modern)
	case len(answer.Raw) >= jsonrpc.Large:
	case modern && l.caller.Hello().IsModern() && result.Get("resultType").Is(mcp.InputRequired):
		id := inputID(request, result.Get("requestState"))
		l.leaveTo(id, l.conn.backend.Server().Timeout, func() {})
		t.release(id, l.conn.backend.Server().Timeout) // Nobody else will take it up.
	case modern && result.Get("resultType").Is("task"):
		l.bequeath(result)
	case !modern && request.Params.Get("task").Exists() && result.Get("task").IsObject():
		l.bequeath(result.Get("task"))
	}
	return answer
}

// ttlOf reads how long a task is kept from its creation, if its status says.
func ttlOf(status rawjson.Value) (ttl time.Duration, given bool) {
	stated := status.Get("ttlMs")
	if stated == nil {
		stated = status.Get("ttl")
	}
	if ms, ok := stated.Int(); ok && ms < maxTaskTTL.Milliseconds() {
		return time.Duration(ms) * time.Millisecond, true
	}
	return maxTaskTTL, stated != nil
}

// bequeath moves the lease to the task that its call created, or took over.
func (l *Lease) bequeath(created rawjson.Value) {
	ttl, _ := ttlOf(created)
	l.leaveTo(created.Get("taskId").Text(), ttl, l.call.Follow(l.caller.Progress))
	l.conn.tasks.observe(created, l.revision == mcp.Modern)
}

func (l *Lease) leaveTo(id string, ttl time.Duration, unfollow func()) {
	held, m := l.held, l.member
	l.bequeathed = true
	held.Yield()
	l.conn.tasks.add(id, m, ttl, func() {
		unfollow()
		held.Release(true)
	})
	if m.left.Load() {
		l.conn.tasks.disown(m, l.conn.backend.Instance)
	}
}

func (t *tasks) add(id string, owner *Member, ttl time.Duration, release func()) {
	t.forget(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	if id == "" || len(t.byID) >= maxTasks {
		release()
		return
	}
	if t.byID == nil {
		t.byID = map[string]*task{}
	}
	t.byID[id] = &task{owner: owner, created: time.Now(), release: release, expiry: time.AfterFunc(ttl, func() { t.forget(id) })}
}

func (t *tasks) forget(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if gone := t.byID[id]; gone != nil {
		gone.expiry.Stop()
		gone.release()
		delete(t.byID, id)
	}
}

// observe looks for word that a task has ended. withResult says that such word
// carries the result; otherwise the client has yet to fetch it.
func (t *tasks) observe(status rawjson.Value, withResult bool) {
	id := status.Get("taskId").Text()
	t.mu.Lock()
	if ttl, given := ttlOf(status); given && t.byID[id] != nil {
		t.byID[id].expiry.Reset(time.Until(t.byID[id].created.Add(ttl))) // It may grow.
	}
	t.mu.Unlock()
	switch now := status.Get("status"); {
	case now.Is("cancelled"), withResult && (now.Is("completed") || now.Is("failed")):
		t.release(id, 0)
	case now.Is("completed"), now.Is("failed"):
		t.release(id, resultPatience)
	}
}

func (t *tasks) release(id string, after time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ended := t.byID[id]; ended != nil {
		ended.ended = true
		time.AfterFunc(after, ended.release)
	}
}

func (t *tasks) ownerOf(id string) (owner *Member, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if found := t.byID[id]; found != nil {
		return found.owner, true
	}
	return nil, false
}

// disown lets the server be recycled, though not yet for being idle.
func (t *tasks) disown(m *Member, instance *supervise.Instance) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, owned := range t.byID {
		if owned.owner == m {
			release := owned.release
			owned.owner, owned.release = nil, func() {}
			if !owned.ended {
				owned.release = instance.Hold(orphanPatience)
			}
			release()
		}
	}
}

func (t *tasks) drop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, dropped := range t.byID {
		dropped.expiry.Stop()
		dropped.release()
	}
	t.byID = nil
}
