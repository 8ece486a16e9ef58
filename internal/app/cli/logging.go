package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const jsonLog = "json"

// safeStderr never blocks, since some clients never read it, and passes on no
// terminal escapes, since servers' text ends up in it.
func safeStderr() *logs.Queue {
	return logs.NewQueue(func(text []byte) { _, _ = os.Stderr.WriteString(printable.Text(string(text))) })
}

func (a *app) checkLogFlags() error {
	if a.logLevel != "" && hclog.LevelFromString(a.logLevel) == hclog.NoLevel {
		return fmt.Errorf("--log-level %q is not one of debug, info, warn, error and off", a.logLevel)
	}
	if a.logFormat != "text" && a.logFormat != jsonLog {
		return fmt.Errorf("--log-format %q is not text or json", a.logFormat)
	}
	return nil
}

func (a *app) logger(defaultLevel hclog.Level) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{
		Name: "mcpherd", Output: a.stderr, Level: cmp.Or(hclog.LevelFromString(a.logLevel), defaultLevel), JSONFormat: a.logFormat == jsonLog,
	})
}

// textLog returns a writer for text that is not a log line, such as a server's
// stderr. A log in JSON gets it wrapped.
func (a *app) textLog(level hclog.Level) io.Writer {
	if a.logFormat != jsonLog {
		return a.stderr
	}
	return a.logger(hclog.Info).StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: level})
}

func (a *app) report(err error) { fmt.Fprintf(a.textLog(hclog.Error), "mcpherd: %v\n", err) }
