package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// CanaryCommand is the hidden command that runs [Canary].
const CanaryCommand = "doctor-canary"

// canaryLife is when the canary's helper gives up by itself.
const canaryLife = time.Minute

// Canary is a server that leaks on purpose. Given a file, it starts a detached
// helper, records that there, and exits; given none, it is the helper.
func Canary(file string) error {
	if file == "" {
		time.Sleep(canaryLife)
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	helper, err := proc.Start(exec.Command(self, CanaryCommand), proc.OwnSession)
	if err != nil {
		return err
	}
	record, err := json.Marshal(helper.ID)
	return errors.Join(err, os.WriteFile(file, record, 0o600))
}

// checkContainment does not read the machine's settings but tries it, with a real
// plugin and a real leak.
func checkContainment(ctx context.Context) Finding {
	const subject = "containment"
	helper, err := leakThroughWatchdog(ctx)
	switch {
	case helper.PID == 0:
		return Finding{Failure, subject, "a test server could not be run: " + err.Error(),
			"mcpherd must be able to execute itself, create Unix sockets in the temporary folder, and on Linux read /proc."}
	case helper.Alive():
		helper.Signal(proc.Kill)
		return Finding{Failure, subject, "a detached helper outlived its server",
			"A sandbox may be hiding processes from mcpherd, or denying it signals. Run it outside that sandbox."}
	}
	return Finding{Verdict: OK, Subject: subject, Text: "a crashed test server's detached helper was cleared"}
}

func leakThroughWatchdog(ctx context.Context) (helper proc.ID, err error) {
	self, err := os.Executable()
	if err != nil {
		return helper, err
	}
	dir, err := os.MkdirTemp("", "mcpherd-doctor")
	if err != nil {
		return helper, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "helper")
	canary := config.Server{Label: "canary", Transport: config.Stdio{Command: self, Args: []string{CanaryCommand, file}}}
	h, err := host.New(&config.Config{Servers: []config.Server{canary}}, host.Options{StateDir: dir})
	if err != nil {
		return helper, err
	}
	_, startErr := h.Check(ctx, host.Client{Server: canary.Label})
	closeErr := h.Close()
	record, err := os.ReadFile(file)
	if err != nil {
		return helper, errors.Join(startErr, closeErr, err)
	}
	err = json.Unmarshal(record, &helper)
	return helper, err
}
