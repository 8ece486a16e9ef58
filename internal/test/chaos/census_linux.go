package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// censusPause keeps the scans of /proc from starving the hosts.
const censusPause = 100 * time.Millisecond

// A census lists this program's descendants, for all lanes at once. As we are a
// subreaper, no process can leave that list alive. We reap only our own
// children, as init would, so a zombie below a host or plugin stays in sight.
type census struct {
	requests chan chan []process
	// labels is a cache, for the scanning goroutine alone.
	labels map[identity]labels

	// mu keeps a child from being reaped as an orphan before it is in awaited.
	mu      sync.Mutex
	awaited map[int]bool
}

func startCensus() (*census, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("becoming a subreaper: %w", err)
	}
	c := &census{requests: make(chan chan []process, maxLanes), awaited: map[int]bool{}}
	go c.serve()
	return c, nil
}

func (c *census) serve() {
	for first := range c.requests {
		waiting := []chan []process{first}
		for range len(c.requests) {
			waiting = append(waiting, <-c.requests)
		}
		all := c.scan()
		for _, reply := range waiting {
			reply <- slices.Clone(all)
		}
		time.Sleep(censusPause)
	}
}

func (c *census) scan() (descendants []process) {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]process{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := lookup(pid); ok {
				children[p.parent] = append(children[p.parent], p)
			}
		}
	}
	known := c.labels
	c.labels = map[identity]labels{}
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		queue = append(queue, children[p.pid]...)
		if p.zombie && p.parent == os.Getpid() {
			c.reapOrphan(p.pid)
			continue
		}
		// Until it has a marker, it may be a fork that has yet to exec.
		p.labels = known[p.identity]
		if p.marker == "" {
			if fresh := readLabels(p.pid); fresh.home != "" {
				p.labels = fresh
			}
		}
		c.labels[p.identity] = p.labels
		descendants = append(descendants, p)
	}
	return descendants
}

func (c *census) reapOrphan(pid int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.awaited[pid] {
		_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
	}
}

// start runs the command. The channel is closed once it has been waited for.
func (c *census) start(cmd *exec.Cmd) (identity, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return identity{}, nil, err
	}
	p, _ := lookup(cmd.Process.Pid)
	c.awaited[p.pid] = true
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.awaited, p.pid)
	}()
	return p.identity, exited, nil
}

func anyProcess(process) bool { return true }

// find lists the matches in a scan that begins after the call.
func (c *census) find(match func(process) bool) (found []process) {
	// One scan can miss a child whose parent ends meanwhile, so "none" takes two.
	for scans := 0; scans < 2 && len(found) == 0; scans++ {
		reply := make(chan []process, 1)
		c.requests <- reply
		found = slices.DeleteFunc(<-reply, func(p process) bool { return !match(p) })
	}
	return found
}

// awaitNone fails with a violation if any match remains for too long.
func (c *census) awaitNone(ctx context.Context, when string, match func(process) bool) error {
	var left []process
	err := await(ctx, func() bool {
		left = c.find(match)
		return len(left) == 0
	})
	if !errors.Is(err, errImpatient) {
		return err
	}
	var violations []error
	for _, p := range left {
		promise := survivors
		if p.zombie {
			promise = zombies
		}
		violations = append(violations, promise.brokenf("%s: %v", when, p))
	}
	return errors.Join(violations...)
}

// killAll ends the matches, and whatever they start meanwhile.
func (c *census) killAll(match func(process) bool) error {
	var left []process
	if err := await(context.Background(), func() bool {
		left = c.find(match)
		for _, p := range left {
			p.signal(syscall.SIGKILL)
		}
		return len(left) == 0
	}); err != nil {
		return fmt.Errorf("killing %v: %w", left, err)
	}
	return nil
}

// close kills every descendant. The lanes must have ended.
func (c *census) close() error {
	defer close(c.requests)
	return c.killAll(anyProcess)
}
