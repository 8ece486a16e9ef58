package daemon

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/record"
)

const (
	// settleTime lets an editor finish saving before the file is read.
	settleTime = 200 * time.Millisecond
	// retryTime is how often a file that was refused is tried again: what it lacked,
	// such as a plugin, may have been supplied elsewhere.
	retryTime = 2 * time.Second
)

// A liveConfig keeps a host in step with its configuration file.
type liveConfig struct {
	path     string
	host     *host.Host
	recorder *record.Recorder
	logger   hclog.Logger
	// listener is the block that the host was made from, if there was one. A host
	// on demand ignores that block.
	listener *config.Listener
	onDemand bool
	// refused is signalled whenever the file is.
	refused chan struct{}

	// reloading is held for a whole reload, which may have to run a plugin.
	reloading sync.Mutex
	mu        sync.Mutex
	problem   string
	// seen is the content that was last put in force, or refused.
	seen []byte
}

// Reload implements [control.Configuration]. A bad file changes nothing.
func (c *liveConfig) Reload() (notes string, err error) {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	content, _ := os.ReadFile(c.path) // Loading reports what is wrong.
	cfg, diagnostics := host.LoadConfig(c.path, host.Options{})
	var text strings.Builder
	_ = host.WriteDiagnostics(&text, diagnostics) // A builder cannot fail.
	if diagnostics.HasErrors() {
		err = errors.New(strings.TrimSpace(text.String()))
	} else {
		err = c.host.Reload(cfg)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = content
	if err != nil {
		if c.problem != err.Error() {
			// The error quotes the file, which may hold secrets.
			c.logger.Error("the configuration was refused, and the last good one stays in force; see `mcpherd validate`")
		}
		c.problem = err.Error()
		select {
		case c.refused <- struct{}{}:
		default:
		}
		return "", err
	}
	c.problem = ""
	c.recorder.Enable(!cfg.Record.Disabled)
	if !c.onDemand && !reflect.DeepEqual(cfg.Listener, c.listener) {
		const note = "The listener's new settings apply once the host is restarted."
		c.logger.Warn(note)
		text.WriteString(note + "\n")
	}
	c.logger.Info("reloaded the configuration", "warnings", len(diagnostics))
	return text.String(), nil
}

func (c *liveConfig) close() error {
	defer c.recorder.Close()
	return c.host.Close()
}

// Problem implements [control.Configuration].
func (c *liveConfig) Problem() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.problem
}

// follow reloads on SIGHUP, and when the file's content changes, until ctx ends.
// loaded is the content that the host was made from.
func (c *liveConfig) follow(ctx context.Context, loaded []byte) {
	c.seen, c.refused = loaded, make(chan struct{}, 1)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	watch, err := watchFile(ctx, c.path)
	if err != nil {
		c.logger.Warn("the configuration is not watched; use `mcpherd reload`", "error", err)
	}
	go func() {
		// The first look catches a change that came before the watch did.
		for look := time.NewTimer(settleTime); ; {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
				_, _ = c.Reload() // It logs the outcome.
			case <-watch.changes:
				look.Reset(settleTime)
			case <-c.refused:
				look.Reset(retryTime)
			case <-look.C:
				if watch.renew() != nil || c.Problem() != "" {
					look.Reset(retryTime)
				}
				if c.isDue() {
					_, _ = c.Reload()
				}
			}
		}
	}()
}

// isDue takes a file that is gone or empty to be in the middle of being saved.
func (c *liveConfig) isDue() bool {
	content, _ := os.ReadFile(c.path)
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(content) > 0 && (c.problem != "" || !bytes.Equal(content, c.seen))
}
