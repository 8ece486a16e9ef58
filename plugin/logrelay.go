package plugin

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/plugin/internal/pb"
)

const (
	// logBacklog is how much of a log is held while the host is behind. The
	// newest part is kept, since errors quote the tail.
	logBacklog = 256 << 10
	// orphanLogLimit is how much is written to the file once the host is gone.
	orphanLogLimit = 64 << 10
	flushLimit     = 200 * time.Millisecond
)

// A logRelay passes a server's log to the host without ever blocking the writer.
type logRelay struct {
	frames *frameStream
	file   string
	// written counts what went to file. Only the draining goroutine uses it.
	written int

	mu      sync.Mutex
	backlog []byte
	dropped int
	drained chan struct{} // non-nil while a goroutine drains the backlog
}

func newLogRelay(frames *frameStream, file string) *logRelay {
	return &logRelay{frames: frames, file: file}
}

func (l *logRelay) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlog = append(l.backlog, p...)
	if excess := len(l.backlog) - logBacklog; excess > 0 {
		l.backlog = l.backlog[excess:]
		l.dropped += excess
	}
	if l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
	return len(p), nil
}

func (l *logRelay) drain() {
	for text := l.take(); text != nil; text = l.take() {
		if l.frames.send(&pb.PluginFrame{Frame: &pb.PluginFrame_Log{Log: &pb.Log{Text: text}}}) != nil {
			l.writeFile(text)
		}
	}
}

func (l *logRelay) take() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.backlog
	if l.dropped > 0 {
		text = append(fmt.Appendf(nil, "\nmcpherd: %d bytes of log were dropped\n", l.dropped), text...)
	}
	l.backlog, l.dropped = nil, 0
	if text == nil {
		close(l.drained)
		l.drained = nil
	}
	return text
}

// writeFile keeps the server's last words, and our kills, when the host cannot.
func (l *logRelay) writeFile(text []byte) {
	text = text[:min(len(text), orphanLogLimit-l.written)]
	l.written += len(text)
	if f, err := os.OpenFile(l.file, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = f.Write(text)
		_ = f.Close()
	}
}

// flush waits, briefly, until what was written has been passed on.
func (l *logRelay) flush() {
	l.mu.Lock()
	drained := l.drained
	l.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(flushLimit):
		}
	}
}
