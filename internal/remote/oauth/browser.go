package oauth

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// OpenBrowser shows an address from [User.Visit], and reports whether it found a
// browser to start. That outlives us, so the caller must be no subreaper.
func OpenBrowser(address string) bool {
	for _, command := range browsers() {
		args := slices.Clone(command[1:])
		if i := slices.Index(args, "%s"); i >= 0 {
			args[i] = address
		} else {
			args = append(args, address)
		}
		// Windows runs a batch file through its shell, which would split at each &.
		cmd := exec.Command(command[0], args...)
		if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension == ".bat" || extension == ".cmd" {
			continue
		}
		if cmd.Start() == nil {
			go func() { _ = cmd.Wait() }() // Its status says nothing about the login.
			return true
		}
	}
	return false
}

// browsers lists the commands to try. Over SSH, only $BROWSER can know a way to
// the user's screen.
func browsers() (commands [][]string) {
	for _, entry := range filepath.SplitList(os.Getenv("BROWSER")) {
		if _, err := exec.LookPath(entry); err == nil {
			commands = append(commands, []string{entry})
		} else if words := strings.Fields(entry); len(words) > 0 {
			commands = append(commands, words)
		}
	}
	switch {
	case len(commands) > 0, os.Getenv("SSH_CONNECTION") != "":
		return commands
	case runtime.GOOS == "darwin":
		return [][]string{{"open"}}
	case runtime.GOOS == "windows":
		return [][]string{{"rundll32", "url.dll,FileProtocolHandler"}}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return [][]string{{"xdg-open"}}
	}
	return nil
}
