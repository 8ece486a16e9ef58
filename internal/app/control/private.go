package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A private host serves the one client that started it, as under `run`. It has a
// place of its own, which a file with this suffix makes known while it listens.
const privateSuffix = ".private"

func (p Place) privateNotice() string { return filepath.Join(p.dir(), p.name+privateSuffix) }

// ServePrivate lets commands see and steer the servers of a private host, until
// stop is called. It takes no clients.
func ServePrivate(h *host.Host) (stop func(), err error) {
	stateDir, err := state.DefaultDir()
	if err != nil {
		return nil, err
	}
	p := Place{StateDir: stateDir, name: fmt.Sprintf("%d-%s", os.Getpid(), rand.Text()[:6])}
	if err := p.makeDirs(); err != nil {
		return nil, err
	}
	listener, _, err := p.listen()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	stop = func() {
		cancel()
		p.forget()
		_ = listener.Close() // Nothing more is to be said on it.
	}
	if err := os.WriteFile(p.privateNotice(), nil, 0o600); err != nil {
		stop()
		return nil, err
	}
	go p.forgetDeadHosts(ctx)
	go func() {
		for ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				go answerPrivately(ctx, conn, h)
			} else {
				time.Sleep(10 * pollPause) // We may be out of descriptors.
			}
		}
	}()
	return stop, nil
}

func answerPrivately(ctx context.Context, conn net.Conn, h *host.Host) {
	defer conn.Close()
	req, conn, err := readRequest(conn)
	if err != nil {
		return
	}
	var reply Reply
	if err := steer(ctx, h, req, &reply); err != nil {
		reply.Error = err.Error()
	}
	_ = conn.SetDeadline(time.Now().Add(answerPatience))
	_ = writeLine(conn, reply) // The command has gone.
}

// privateHosts returns the places of those that run, or were killed.
func (p Place) privateHosts() (places []Place) {
	entries, _ := os.ReadDir(p.dir()) // With no folder, there are none.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), privateSuffix); ok {
			places = append(places, Place{StateDir: p.StateDir, name: name})
		}
	}
	return places
}

// pid is that of a private host, as it knows itself.
func (p Place) pid() (pid int) {
	_, _ = fmt.Sscanf(p.name, "%d-", &pid) // It is only a hint.
	return pid
}

// forgetDeadHosts lets the socket decide, as a pid may be of another container.
func (p Place) forgetDeadHosts(ctx context.Context) {
	for _, other := range p.privateHosts() {
		if _, exists := proc.Lookup(other.pid()); !exists {
			if _, err := other.Ask(ctx, Request{Op: Ping}); errors.Is(err, ErrNoHost) && !errors.Is(err, errHungUp) {
				other.forget()
			}
		}
	}
}

func (p Place) forget() {
	// Another command may have been quicker, and a pipe on Windows has no file.
	_, _ = os.Remove(p.socket()), os.Remove(p.privateNotice())
}
