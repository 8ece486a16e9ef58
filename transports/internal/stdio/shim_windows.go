package stdio

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// adaptCommand runs a batch file, such as npx.cmd, through cmd.exe. Windows
// would do that by itself, but would let the arguments be read as commands.
func adaptCommand(cmd *exec.Cmd) error {
	// Windows ignores dots and spaces at the end of a name.
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(cmd.Path, ". ")))
	if extension != ".cmd" && extension != ".bat" {
		return nil
	}
	line, err := batchCommandLine(cmd.Path, cmd.Args[1:])
	if err != nil {
		return err
	}
	// Not COMSPEC: the quoting is right for this one shell.
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return fmt.Errorf("finding cmd.exe: %w", err)
	}
	cmd.Path, cmd.SysProcAttr = filepath.Join(system, "cmd.exe"), &syscall.SysProcAttr{CmdLine: line}
	// A shim that runs "node" would otherwise try the workspace first.
	cmd.Env = environ.Env(cmd.Env).With("NoDefaultCurrentDirectoryInExePath", "1")
	return nil
}
