package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

func (p Place) socket() string { return `\\.\pipe\mcpherd-` + p.name }

func userOf(process windows.Handle) (*windows.SID, error) {
	var token windows.Token
	if err := windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token); err != nil {
		return nil, err
	}
	defer token.Close()
	user, err := token.GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid, nil
}

func (p Place) listen() (net.Listener, fs.FileInfo, error) {
	self, err := userOf(windows.CurrentProcess())
	if err != nil {
		return nil, nil, err
	}
	listener, err := winio.ListenPipe(p.socket(), &winio.PipeConfig{
		SecurityDescriptor: "D:P(A;;GA;;;" + self.String() + ")", InputBufferSize: 64 << 10, OutputBufferSize: 64 << 10,
	})
	return listener, nil, err
}

// dial also returns the host's pid.
func (p Place) dial(ctx context.Context) (net.Conn, int, error) {
	conn, err := winio.DialPipeContext(ctx, p.socket())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, ErrNoHost
	} else if err != nil {
		return nil, 0, err
	}
	// Anyone may create a pipe of this name, and we are about to send it our
	// whole environment.
	var pid uint32
	if err = windows.GetNamedPipeServerProcessId(windows.Handle(conn.(interface{ Fd() uintptr }).Fd()), &pid); err == nil {
		err = checkOwner(pid)
	}
	if err != nil {
		return nil, 0, errors.Join(fmt.Errorf("checking who is on the host's pipe: %w", err), conn.Close())
	}
	return conn, int(pid), nil
}

func checkOwner(pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	owner, ownerErr := userOf(process)
	self, selfErr := userOf(windows.CurrentProcess())
	if err := errors.Join(ownerErr, selfErr); err != nil {
		return err
	}
	if !owner.Equals(self) {
		return errors.New("it is another user's")
	}
	return nil
}

// checkPeer leaves it to the pipe's access list.
func checkPeer(net.Conn) (pid int, err error) { return 0, nil }

// maxDescriptors is ours to choose, as Windows allows millions of handles.
func maxDescriptors() int { return 1 << 16 }

// crashPath is where the runtime's last words go. That file stays open, which here
// would keep the log from being rotated.
func (p Place) crashPath() string { return p.LogPath() + ".crash" }

// WouldDieWithClient reports whether a host that we started would be held in a job
// that is killed when our client leaves, as the Python SDK's is.
func WouldDieWithClient() bool {
	var job windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&job)), uint32(unsafe.Sizeof(job)), nil)
	const mayLeave = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	flags := job.BasicLimitInformation.LimitFlags
	return err == nil && flags&windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE != 0 && flags&mayLeave == 0
}

// sealDescriptors has nothing to do: Go passes on only the handles it is given.
func sealDescriptors() {}

// detach leaves the client's job too, if that job allows it.
func detach(cmd *exec.Cmd) error {
	const flags = windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP
	inJob := *cmd
	cmd.Dir, cmd.SysProcAttr = os.Getenv("SystemRoot"), &syscall.SysProcAttr{CreationFlags: flags | windows.CREATE_BREAKAWAY_FROM_JOB}
	if cmd.Start() == nil {
		return nil
	}
	inJob.Dir, inJob.SysProcAttr = cmd.Dir, &syscall.SysProcAttr{CreationFlags: flags}
	err := inJob.Start()
	cmd.Process = inJob.Process
	return err
}
