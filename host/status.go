package host

import (
	"context"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

// The states of a server. More may be added.
const (
	// StateDormant has no process. The next call starts one.
	StateDormant  = "dormant"
	StateStarting = "starting"
	StateReady    = "ready"
	// StateDraining lets its calls finish before it stops, while new ones wait.
	StateDraining = "draining"
	StateStopping = "stopping"
	// StateBackoff has failed. Calls wait for its next start.
	StateBackoff = "backoff"
	// StateParked has failed too often. Calls fail at once.
	StateParked = "parked"
	// StateNeedsLogin is a remote server that a person must authorize.
	StateNeedsLogin = "needs login"
	// StateUnusable cannot be started as it is configured. LastError says why.
	StateUnusable = "unusable"
)

// A ServerStatus describes one instance of a server. A server that no client has
// come for has one dormant entry.
type ServerStatus struct {
	// ID is the label, "@" and six hex digits. It is empty in that dormant entry.
	ID    string `json:"id,omitempty"`
	Name  string `json:"name"`
	Label string `json:"label"`
	// State is [StateDormant] or one of the constants beside it.
	State string       `json:"state"`
	Scope config.Scope `json:"scope"`
	// Workspace is the directory of its clients, if they have one in common.
	Workspace string `json:"workspace,omitempty"`
	// Apart says why it is not the same process as the server's other instances.
	Apart string `json:"apart,omitempty"`
	// Package is the release that runs, as NAME@VERSION, if its transport knows.
	Package string `json:"package,omitempty"`
	Clients int    `json:"clients"`
	// UsedBy names those clients, each once.
	UsedBy []ClientStatus `json:"used_by,omitempty"`
	// PIDs are its processes, the plugin first.
	PIDs []int `json:"pids"`
	// Memory is that of all its processes, in bytes; 0 if none runs.
	Memory uint64 `json:"memory"`
	// Calls counts those of all its starts.
	Calls    uint64 `json:"calls"`
	InFlight int    `json:"in_flight"`
	// LastUse is when its last call ended; zero if none has.
	LastUse time.Time `json:"last_use,omitzero"`
	// Next is when it will be stopped or retried, and NextReason why, as
	// [shared.ReasonIdle] does. Both are zero if nothing is due.
	Next       time.Time `json:"next,omitzero"`
	NextReason string    `json:"next_reason,omitempty"`
	LastError  string    `json:"last_error,omitempty"`
	// Problems are clashes and repairs in its lists.
	Problems []string `json:"problems,omitempty"`
	// Sandbox is nil unless it has run in one.
	Sandbox *shared.SandboxStatus `json:"sandbox,omitempty"`
}

// A ClientStatus is the name that a client gives itself, and its pid if that is known.
type ClientStatus = struct {
	Name string `json:"name"`
	PID  int    `json:"pid,omitempty"`
}

// Status describes every server, in the order of the configuration. It measures
// their memory, which takes about 20 ms a gigabyte.
func (h *Host) Status() []ServerStatus {
	var all []ServerStatus
	for _, status := range h.gateway.Pool.Status(h.gateway.Servers().All) {
		all = append(all, ServerStatus(status))
	}
	return all
}

// A BudgetStatus describes the memory budget. It is zero if there is none.
type BudgetStatus struct {
	// Memory is the budget, in bytes.
	Memory uint64 `json:"memory"`
	// Exceeded says that the servers which are in use, or have no idle timeout,
	// need more.
	Exceeded bool `json:"exceeded"`
}

// Budget describes the memory budget.
func (h *Host) Budget() BudgetStatus {
	memory, exceeded := h.budget.Status()
	return BudgetStatus{Memory: memory, Exceeded: exceeded}
}

// Busy reports whether closing the host now would cost a client something: a call
// is in flight, or a server is running that is one session's own.
func (h *Host) Busy() bool { return h.gateway.Busy() }

// Stop stops every instance of a server, by name or label, or one by its id, and
// returns once they are gone. Calls in flight get 5 s to finish.
// The next call starts it again.
func (h *Host) Stop(ctx context.Context, server string) error {
	return h.gateway.Stop(ctx, server, false)
}

// Restart is [Host.Stop] followed by a start of each instance that was running,
// or had failed. It returns why that start failed, if it did.
func (h *Host) Restart(ctx context.Context, server string) error {
	return h.gateway.Stop(ctx, server, true)
}

// Reload puts another configuration in force. Limits, timeouts and filters apply to
// the processes that run. Only a server whose own settings have changed is stopped,
// once its calls have finished; sessions go on. After an error nothing has changed.
// The listener's settings are not reloaded.
func (h *Host) Reload(cfg *config.Config) error {
	cfg = clone(cfg)
	servers, memory, err := prepare(cfg, h.launcher)
	if err != nil {
		return err
	}
	if err := h.gateway.Reload(h.gateway.Servers().With(servers, cfg)); err != nil {
		return err
	}
	h.budget.Set(memory)
	return nil
}

// Check starts client.Server as it would be for that client, if it is not
// running, and returns how many tools it offers.
func (h *Host) Check(ctx context.Context, client Client) (tools int, err error) {
	return h.gateway.Check(ctx, client.internal())
}
