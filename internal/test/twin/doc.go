// Package twin tests that a client cannot tell that mcpherd is there. Each session
// runs against a server directly and through every front, and the transcripts must be
// equal apart from the rewrites that docs/gateway.md lists.
//
// "make interop" runs it. MCPHERD_TWIN_SEED chooses other random sessions.
package twin
