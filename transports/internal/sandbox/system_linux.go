//go:build amd64 || arm64

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/confine"
)

// systemPaths hold programs and their settings. The files of /etc that are named
// are often links into /run.
const systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /opt /snap /nix/store /gnu/store /run/current-system /home/linuxbrew/.linuxbrew
	/etc /etc/resolv.conf /etc/hosts /etc/localtime /etc/ssl/certs /var/cache/fontconfig /sys/devices/system/cpu /sys/fs/cgroup`

const namespaceRemedy = "On Ubuntu 24.04 and later, install mcpherd's AppArmor profile (see docs/sandbox.md); elsewhere, allow unprivileged user namespaces"

// A system is what this kernel offers.
type system struct {
	abi landlockABI
	// namespaces says that this process is the init of its own.
	namespaces bool
}

func examine(policy Policy) (system, error) {
	s := system{abi: currentABI(), namespaces: confine.IsInit()}
	obstacle := cmp.Or(os.Getenv(confine.ObstacleVariable), "the host made none")
	switch {
	case s.abi == 0:
		return s, errors.New("this kernel has no Landlock; it takes Linux 5.19 or later, with landlock in its lsm= list, and no filter on its system calls")
	case s.abi < abiRefer:
		return s, fmt.Errorf("this kernel's Landlock is version %d; it takes version %d, of Linux 5.19", s.abi, abiRefer)
	case s.namespaces:
		return s, nil
	case !policy.AcceptLandlockOnly:
		return s, fmt.Errorf("this machine denies it namespaces (%s). %s. Or accept a weaker sandbox with accept_landlock_only = true", obstacle, namespaceRemedy)
	case s.abi < abiTruncate:
		return s, fmt.Errorf("without namespaces (%s) it takes Landlock version %d, of Linux 6.2, and this is %d. %s", obstacle, abiTruncate, s.abi, namespaceRemedy)
	}
	// The server has the rights of the thread that forks it, and could else trace that.
	return s, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// admit refuses what cannot be enforced, and names what is accepted to be missing.
func (s system) admit(server, installer *profile) (gaps []string, err error) {
	if !s.allowsUnixSockets(*server) {
		gaps = append(gaps, "this kernel cannot tell the server's Unix sockets from yours, so it may open none, and a browser will not start")
	}
	if s.namespaces {
		return gaps, nil
	}
	if !server.network.Open && !server.network.Closed() {
		return nil, fmt.Errorf(`a list of hosts takes namespaces; with Landlock alone, network is [] or ["*"]. %s`, namespaceRemedy)
	}
	if hidden := server.files.hidden; len(hidden) > 0 {
		return nil, fmt.Errorf("Landlock alone cannot hide %s, which is mcpherd's own; allow no folder that holds it", hidden[0]) //nolint:staticcheck // It is a name.
	}
	gaps = append(gaps, "the server can see the names and command lines of other processes",
		"it can see which files exist, and change the modes and times of yours")
	if s.abi < abiScopes {
		gaps = append(gaps, "it can signal your other processes")
	}
	if len(server.files.write) > 0 {
		gaps = append(gaps, "it can change git's hooks and configuration, the clients' MCP files, its env_file and mcpherd's binary, where it may write")
	}
	if !installer.network.Open && !installer.network.Closed() {
		installer.network.Open = true
		gaps = append(gaps, "the install of its package reaches all of the network")
	}
	return append(gaps, "a helper that was never seen may outlive a kill of both host and watchdog"), nil
}

// allowsUnixSockets reports whether something keeps the user's own out of reach:
// abstract ones belong to the network, and the others to the files.
func (s system) allowsUnixSockets(p profile) bool {
	return s.abi >= abiUnixSockets || s.namespaces && (!p.network.Open || s.abi >= abiScopes)
}
