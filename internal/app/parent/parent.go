// Package parent is the MCP client that started this process, and speaks to it on
// stdin and stdout.
package parent

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// UntilGone ends with a hang-up or the death of our parent. The end of stdin is
// not enough: another of the client's children may hold it open.
func UntilGone(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // It stays caught after stop.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	if parent, ok := proc.Lookup(os.Getppid()); ok && parent.PID > 1 {
		go func() {
			parent.Wait(ctx)
			stop()
		}()
	}
	return ctx, stop
}
