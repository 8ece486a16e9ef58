// Package linger gives a client's last requests time to be answered.
package linger

import (
	"context"
	"time"
)

// limit lets a script pipe a few requests in, and is well short of any client's patience.
const limit = 2 * time.Second

// While is for the end of a client's input. It waits until busy is false, but
// not for long, nor beyond the end of ctx.
func While(ctx context.Context, busy func() bool) {
	for until := time.Now().Add(limit); busy() && ctx.Err() == nil && time.Now().Before(until); {
		time.Sleep(5 * time.Millisecond)
	}
}
