// Package shared holds the contracts between the mcpherd host and the code
// that extends it.
//
// A [Transport] carries messages to one MCP server and knows how to stop it.
// It makes no decisions: when to start, retry, recycle or give up is settled by
// the host, through an [IdlePolicy], a [LifecyclePolicy] and a [RestartPolicy].
//
// The package depends on the standard library alone.
package shared
