package testserver

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

type task struct {
	id      string
	created rawjson.Value
	ttl     rawjson.Value
	cancel  context.CancelFunc
	done    chan struct{} // closed once the rest is set

	ended  rawjson.Value
	result rawjson.Value
	err    error
}

func timestamp() rawjson.Value { return rawjson.String(time.Now().UTC().Format(time.RFC3339)) }

func (t *task) state() rawjson.Value {
	status, updated := "working", t.created
	select {
	case <-t.done:
		status, updated = "completed", t.ended
		if t.err != nil {
			status = "cancelled"
		}
	default:
	}
	return rawjson.Object("taskId", rawjson.String(t.id)).
		With("status", rawjson.String(status)).
		With("createdAt", t.created).
		With("lastUpdatedAt", updated).
		With("ttl", t.ttl).
		With("pollInterval", rawjson.Int(20))
}

func (r *request) startTask(ctx context.Context) (rawjson.Value, error) {
	if r.modern || !r.Params.Get("task").Exists() {
		return r.wait(ctx)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	t := &task{
		created: timestamp(),
		ttl:     orDefault(r.Params.Get("task", "ttl"), "60000"),
		cancel:  cancel,
		done:    make(chan struct{}),
	}
	r.mu.Lock()
	t.id = "task-" + strconv.Itoa(len(r.tasks)+1)
	r.tasks = append(r.tasks, t)
	r.mu.Unlock()

	r.reply(rawjson.Object("task", t.state())) // before any word of its end
	go func() {
		t.result, t.err = r.wait(ctx)
		t.ended = timestamp()
		close(t.done)
		r.send(jsonrpc.Notification("notifications/tasks/status", t.state()))
	}()
	return nil, errNoAnswer
}

func (s *server) listTasks() rawjson.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	states := make([]rawjson.Value, len(s.tasks))
	for i, t := range s.tasks {
		states[i] = t.state()
	}
	return rawjson.Object("tasks", rawjson.Array(states...))
}

func (r *request) useTask(ctx context.Context) (rawjson.Value, error) {
	id := r.Params.Get("taskId")
	r.mu.Lock()
	tasks := r.tasks
	r.mu.Unlock()
	i := slices.IndexFunc(tasks, func(t *task) bool { return id.Is(t.id) })
	if i < 0 {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "unknown task %s", id)
	}
	switch t := tasks[i]; r.Method {
	case "tasks/result":
		return t.await(ctx)
	case "tasks/cancel":
		if !t.state().Get("status").Is("working") {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%s has already ended", t.id)
		}
		t.cancel()
		<-t.done
	}
	return tasks[i].state(), nil
}

func (t *task) await(ctx context.Context) (rawjson.Value, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-t.done:
	}
	if t.err != nil {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%s was cancelled", t.id)
	}
	return t.result.Set(rawjson.String(t.id), "_meta", "io.modelcontextprotocol/related-task", "taskId"), nil
}
