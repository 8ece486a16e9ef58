package proc

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"time"
)

// A Placement says where a child stands among process groups.
type Placement int

const (
	// SameGroup leaves the child in its parent's group.
	SameGroup Placement = iota
	// OwnGroup makes it the leader of a group in its parent's session.
	OwnGroup
	// OwnSession makes it the leader of a session and a group.
	OwnSession
)

// An Exit says how a child ended.
type Exit struct {
	Success bool
	// Description completes a sentence, as in "exited with status 3".
	Description string
}

// A Child is a process that we started. It stays unreaped after its end, which
// keeps its pid and its group's id ours, until [Child.Reap].
type Child struct {
	ID
	// job stands in for the process group on Windows.
	job     uintptr //nolint:unused // Only Windows has one.
	process *os.Process
	exited  chan struct{}
	exit    Exit

	mu     sync.Mutex
	reaped bool
}

// started holds the pids that [Start] made and [Child.Reap] has not collected,
// so that [Adopt] leaves them alone. It is global as the child table itself is.
var started struct {
	// gate is shared while a child is started or an adopted one reaped, and
	// exclusive while the child table is compared with pids.
	gate sync.RWMutex
	pids sync.Map
}

// Start starts cmd, whose standard streams must be files or nil. A program that
// calls [Adopt] must start all of its children this way.
func Start(cmd *exec.Cmd, placement Placement) (*Child, error) {
	if err := checkTable(); err != nil {
		return nil, err
	}
	placement.apply(cmd)
	started.gate.RLock()
	err := cmd.Start()
	if err == nil {
		started.pids.Store(cmd.Process.Pid, true)
	}
	started.gate.RUnlock()
	if err != nil {
		return nil, err
	}

	p, err := lookup(cmd.Process.Pid)
	if err != nil {
		// Without its identity, it could be neither recorded nor waited for.
		_, _ = cmd.Process.Kill(), cmd.Wait()
		started.pids.Delete(cmd.Process.Pid)
		return nil, unreadable(err)
	}
	c := &Child{ID: p.ID, process: cmd.Process, exited: make(chan struct{})}
	go func() {
		c.exit = c.awaitExit()
		close(c.exited)
	}()
	if err := c.contain(placement); err != nil {
		c.Signal(Kill)
		c.Reap()
		return nil, err
	}
	return c, nil
}

// Exited is closed when the child has ended.
func (c *Child) Exited() <-chan struct{} { return c.exited }

// ExitedWithin waits for the child's end, and reports whether it came in time.
func (c *Child) ExitedWithin(limit time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// Exit waits for the child's end.
func (c *Child) Exit() Exit {
	<-c.exited
	return c.exit
}

// Reap collects the child: now if it has ended, or else whenever it does.
func (c *Child) Reap() {
	select {
	case <-c.exited:
		c.reap()
	default:
		go c.reap()
	}
}

func (c *Child) reap() {
	<-c.exited
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		c.reaped = true
		c.release()
		_, _ = c.process.Wait() // The status is known already.
		started.pids.Delete(c.PID)
	}
}

// poll is the way to wait that works everywhere.
func (id ID) poll(ctx context.Context) {
	for pause := time.Millisecond; ctx.Err() == nil && id.Alive(); pause = min(2*pause, 200*time.Millisecond) {
		time.Sleep(pause)
	}
}
