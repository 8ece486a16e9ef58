package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"
)

// What a lane's folder holds. Each round empties it, which bounds the disk's use.
const (
	hostLog     = "host.log"
	journalFile = "journal"
	ownStateDir = "state"
)

const (
	historyLines = 30
	// maxBarren is how many hosts in a row may fail to serve. One can, if load
	// makes its first starts time out until the server is parked.
	maxBarren = 3
)

// A lane plays rounds, one at a time, in a folder of its own.
type lane struct {
	*trial
	home    string
	numbers atomic.Int64
	history []string
	barren  int
}

func (t *trial) runLane(ctx context.Context, number int) (err error) {
	l := &lane{trial: t, home: filepath.Join(t.dir, fmt.Sprint(number))}
	defer func() {
		// Even our own bug must not keep the processes from being cleared.
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		if err != nil {
			err = fmt.Errorf("lane %d: %w\nIts host's stderr is in %s, and its last steps were:\n  %s",
				number, err, l.path(hostLog), strings.Join(l.history, "\n  "))
		}
	}()
	for i := uint64(0); !t.done(); i++ {
		plan := drawPlan(rand.New(rand.NewPCG(t.seed, uint64(number)<<32|i)))
		l.note("round %d: %v", i, plan)
		if err := errors.Join(os.RemoveAll(l.home), os.Mkdir(l.home, 0o700)); err != nil {
			return err
		}
		if err := l.play(ctx, plan); err != nil {
			return err
		}
		if l.barren == maxBarren {
			return hostsGoneAwry.brokenf("%d hosts in a row stopped serving", maxBarren)
		}
	}
	return nil
}

func (l *lane) path(name string) string { return filepath.Join(l.home, name) }

func (l *lane) note(format string, args ...any) {
	line := time.Now().Format("15:04:05.000 ") + fmt.Sprintf(format, args...)
	l.history = append(l.history[max(0, len(l.history)+1-historyLines):], line)
}
