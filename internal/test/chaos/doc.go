// Command chaos throws random faults at real hosts under steady calls, and fails
// if mcpherd breaks a promise. It runs on Linux, and not as root.
//
//	go run ./internal/test/chaos -binary bin/mcpherd -faults 1000 -seed 7
//
// Each of several lanes plays one round after another. A round starts a host in
// front of test servers, starts a decoy that looks like one of them, injects some
// faults that the host must survive, and ends with one that it does not.
//
// The run stops at the first of these:
//
//   - a survivor: a process that outlasts its host, or its idle timeout
//   - a zombie that a live host or plugin does not reap
//   - a decoy that was killed, frozen or sent TERM
//   - a call that reached a server twice
//   - a call that a live host left unanswered
//   - a call that was answered twice, or with another call's data
//   - a host that exits unasked, or does not exit when asked
//
// The seed fixes each round's servers and faults. It cannot fix their timing, so
// a failure may take several runs to come back.
package main
