package gateway

import (
	"context"
	"slices"
	"time"
)

// StopAdmitting has each new call refused as one that was not run.
func (g *Gateway) StopAdmitting() { g.stopping.Store(true) }

// Admitting is false after StopAdmitting or Close.
func (g *Gateway) Admitting() bool { return !g.stopping.Load() }

// Busy reports whether a call is in flight, or a session's own server is running.
func (g *Gateway) Busy() bool { return g.hasCalls() || g.Pool.Busy() }

func (g *Gateway) hasCalls() bool {
	return g.calls.Load() > 0 || slices.ContainsFunc(g.currentSessions(), (*Session).HasCalls)
}

// AwaitCalls waits until no client has a call in flight. It returns the cause of ctx,
// if that ends first.
func (g *Gateway) AwaitCalls(ctx context.Context) error {
	for g.hasCalls() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// EndListeners is [Session.EndListeners] for every session.
func (g *Gateway) EndListeners() {
	for _, s := range g.currentSessions() {
		s.EndListeners()
	}
}

// Close answers all requests, stops all servers and ends all sessions. It returns
// once every process is gone.
func (g *Gateway) Close() {
	g.StopAdmitting()
	// The pool goes first, so that no call is sent after an earlier one was refused.
	g.Pool.Close()
	g.end(ErrClosed)
	g.EndListeners()
	for _, s := range g.currentSessions() {
		s.suspended.CancelAll()
		for _, r := range s.requests.all() {
			r.Cancel(ErrClosed)
		}
	}
	g.Pool.Wait()
	_ = g.AwaitCalls(context.Background())
	for _, s := range g.currentSessions() {
		s.Close()
	}
}
