package gateway

import "sync"

// A lane runs work in order, off the goroutine that reads the client. It keeps
// a request that must wait from being overtaken by one that need not.
type lane struct {
	mu    sync.Mutex
	queue []func() // the first is running
}

func (l *lane) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.queue) == 0
}

func (l *lane) push(work func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, work)
	if len(l.queue) == 1 {
		go l.run()
	}
}

func (l *lane) run() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		work := l.queue[0]
		l.mu.Unlock()
		work()
		l.mu.Lock()
		l.queue[0], l.queue = nil, l.queue[1:]
	}
}
