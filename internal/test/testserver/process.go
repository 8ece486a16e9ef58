package testserver

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// lingerLimit ends processes that a killed test could not clear.
const lingerLimit = time.Hour

// Main runs the server on the process's own standard streams, and returns the
// exit status, unless a signal or a fault ends the process first. Helpers are
// started by running the executable again, so that must pass its arguments here.
func Main(args []string) int {
	if len(args) > 0 && (args[0] == roleHelper || args[0] == roleLauncher) {
		return helperMain(args)
	}
	opts, err := parseOptions(args)
	if err != nil {
		complain(err)
		return 2
	}
	journal, err := openJournal(opts.journal, opts.name)
	if err != nil {
		complain(err)
		return 1
	}
	s := newServer(opts, journal)
	status := s.run()
	journal.note(Exited)
	return status
}

func (s *server) run() int {
	onTerm(s.journal, s.opts.ignoreTerm, func() {
		time.Sleep(s.opts.exitDelay)
		s.exit(128 + int(syscall.SIGTERM))
	})
	s.journal.note(Started)
	for _, line := range s.opts.stderr {
		fmt.Fprintln(os.Stderr, line)
	}
	for _, line := range s.opts.banners {
		s.out.line(line)
	}
	ballast := resident(s.opts.mb)
	defer runtime.KeepAlive(ballast)
	for _, spec := range s.opts.helpers {
		if _, err := startHelper(spec, s.opts.journal); err != nil {
			complain(err)
			return 1
		}
	}
	if s.opts.exit >= 0 {
		return s.opts.exit
	}
	time.Sleep(s.opts.startDelay)
	if s.opts.startAfter != "" {
		ctx, cancel := context.WithTimeout(context.Background(), lingerLimit)
		defer cancel()
		<-fileAppears(ctx, s.opts.startAfter)
	}

	s.journal.note(Ready)
	s.serve(os.Stdin)
	if s.opts.ignoreEOF {
		time.Sleep(lingerLimit)
	}
	s.drain()
	time.Sleep(s.opts.exitDelay)
	return 0
}

func (s *server) exit(status int) {
	s.journal.note(Exited)
	os.Exit(status)
}

// onTerm records each request to terminate and, unless stubborn, calls obey.
func onTerm(j journal, stubborn bool, obey func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if stubborn {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	go func() {
		for range signals {
			j.note(Term)
			if !stubborn {
				obey()
			}
		}
	}()
}

// resident returns memory whose pages were written, so that they count.
func resident(mb int) []byte { return bytes.Repeat([]byte{1}, max(mb, 0)<<20) }

// fileAppears returns a channel that is closed once the file exists or ctx ends.
func fileAppears(ctx context.Context, path string) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			if _, err := os.Stat(path); err == nil {
				return
			}
			time.Sleep(2 * time.Millisecond)
		}
	}()
	return done
}

func complain(err error) { fmt.Fprintln(os.Stderr, "testserver:", err) }
