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

func (p Place) listen() (net.Listener, error) {
	self, err := userOf(windows.CurrentProcess())
	if err != nil {
		return nil, err
	}
	return winio.ListenPipe(p.socket(), &winio.PipeConfig{
		SecurityDescriptor: "D:P(A;;GA;;;" + self.String() + ")", InputBufferSize: 64 << 10, OutputBufferSize: 64 << 10,
	})
}

// socketDeleted is never true of a pipe.
func (Place) socketDeleted() bool { return false }

func (p Place) dial(ctx context.Context) (net.Conn, error) {
	conn, err := winio.DialPipeContext(ctx, p.socket())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoHost
	} else if err != nil {
		return nil, err
	}
	// Anyone may create a pipe of this name, and we are about to send it our
	// whole environment.
	if err := checkServer(windows.Handle(conn.(interface{ Fd() uintptr }).Fd())); err != nil {
		return nil, errors.Join(fmt.Errorf("checking who is on the host's pipe: %w", err), conn.Close())
	}
	return conn, nil
}

func checkServer(pipe windows.Handle) error {
	var pid uint32
	if err := windows.GetNamedPipeServerProcessId(pipe, &pid); err != nil {
		return err
	}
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
func checkPeer(net.Conn) error { return nil }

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
