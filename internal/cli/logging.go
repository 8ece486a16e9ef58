package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/internal/logqueue"
	"github.com/mcpherd/mcpherd/internal/printable"
)

// safeStderr never blocks, since some clients never read it, and passes on no
// terminal escapes, since servers' text ends up in it.
func safeStderr() *logqueue.Writer {
	return logqueue.New(func(text []byte) { _, _ = os.Stderr.WriteString(printable.Text(string(text))) })
}

func (a *app) checkLogFlags() error {
	if a.logLevel != "" && hclog.LevelFromString(a.logLevel) == hclog.NoLevel {
		return fmt.Errorf("--log-level %q is not one of debug, info, warn, error and off", a.logLevel)
	}
	return nil
}

func (a *app) logger(defaultLevel hclog.Level) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Name: "mcpherd", Output: a.stderr, Level: cmp.Or(hclog.LevelFromString(a.logLevel), defaultLevel)})
}
