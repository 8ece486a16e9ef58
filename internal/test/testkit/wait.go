// Package testkit is what tests of real processes share: the built programs,
// a scratch environment that lets no process survive the test, the test
// server's journal, and a raw MCP client.
//
//	env := testkit.NewEnv(t)
//	journal := env.Journal("server")
//	host := env.Start(testkit.Binary(t), "run", "--", testkit.Server(t), "-journal", journal.Path)
//	host.Initialize(`{}`)
//	host.CallTool("echo", `{"n":1}`)
//	host.Kill()
//	env.AwaitNoProcesses()
//
// Whatever can fail the test must be called on the test's own goroutine.
package testkit

import (
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test waits that long, so it is
// generous enough for a loaded machine.
const Patience = 30 * time.Second

// Eventually fails the test unless the condition comes true within [Patience].
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(Patience, condition) {
		t.Fatalf("waited %v in vain: %s", Patience, what)
	}
}

func poll(limit time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
