package doctor

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/title"
)

// CanaryCommand is the hidden command that runs [Canary].
const CanaryCommand = "doctor-canary"

// canaryLife is when a canary gives up by itself.
const canaryLife = 2 * time.Minute

// The canary's roles. The launcher is the middle of a double fork.
const (
	roleServer   = "server"
	roleLauncher = "launcher"
	roleHelper   = "helper"
)

// Canary is a server that leaks on purpose: it ignores the end of its stdin, and
// has a detached helper that sets its title, as npx does. Its arguments are a
// role, and a folder in which each role leaves a file that describes its process.
func Canary(args []string) error {
	if len(args) != 2 {
		return fmt.Errorf("%s is run by doctor", CanaryCommand)
	}
	role, dir := strings.Clone(args[0]), strings.Clone(args[1])
	switch role {
	case roleServer:
		launcher, err := canary(roleLauncher, dir)
		if err != nil {
			return err
		}
		if err := launcher.Run(); err != nil {
			return err
		}
	case roleLauncher:
		return detachHelper(dir)
	case roleHelper:
		title.Set("canary")
	}
	self, _ := proc.Lookup(os.Getpid())
	self.Parent = os.Getppid()
	record, _ := json.Marshal(self) // It has only numbers and text.
	if err := state.WriteDisposable(filepath.Join(dir, role), record); err != nil {
		return err
	}
	time.Sleep(canaryLife)
	return nil
}

func canary(role, dir string) (*exec.Cmd, error) {
	self, err := os.Executable()
	return exec.Command(self, CanaryCommand, role, dir), err
}

func detachHelper(dir string) error {
	helper, err := canary(roleHelper, dir)
	if err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		return helper.Start() // A job of its own would end it with us.
	}
	_, err = proc.Start(helper, proc.OwnSession)
	return err
}

// readCanary returns the process that plays a role, once that has described itself.
func readCanary(role, dir string) (p proc.Process, ok bool) {
	record, err := os.ReadFile(filepath.Join(dir, role))
	ok = err == nil && json.Unmarshal(record, &p) == nil
	return p, ok
}
