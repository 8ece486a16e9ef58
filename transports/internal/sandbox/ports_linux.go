//go:build amd64 || arm64

package sandbox

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/remote/egress"
)

const (
	// readingInterval spaces the readings of the machine's sockets, which may be many.
	readingInterval = time.Second
	// portSize is that of the source port, with which a TCP header opens.
	portSize = 2
)

// watchPorts names each port of localhost that is closed in the calling thread's
// network, though the machine listens there. It only explains, so it may fail.
func watchPorts(ctx context.Context, denied func(explanation string)) {
	// Over IPv4 a raw socket gets the IP header too.
	for family, tcpAt := range map[int]uint32{unix.AF_INET: 20, unix.AF_INET6: 0} {
		socket, err := openRefusals(family, tcpAt)
		if err != nil {
			continue
		}
		context.AfterFunc(ctx, func() { _ = socket.Close() })
		go explainRefusals(socket, tcpAt, denied)
	}
}

// openRefusals returns a socket that gets the kernel's answers to connections to a
// closed port, and no other packet: those are resets with sequence number 0.
func openRefusals(family int, tcpAt uint32) (*os.File, error) {
	const (
		sequenceAt, flagsAt = 4, 13
		resetAndAck         = 0x14
	)
	fd, err := unix.Socket(family, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.IPPROTO_TCP)
	if err != nil {
		return nil, err
	}
	keep, drop := verdict(tcpAt+portSize), verdict(0)
	loadFlags := filter{{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: tcpAt + flagsAt}}
	refusals := program(loadFlags, when([]uint32{resetAndAck}, load(tcpAt+sequenceAt), when([]uint32{0}, keep), drop), drop)
	if err := unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, refusals); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "refusals"), nil
}

func explainRefusals(socket *os.File, tcpAt uint32, denied func(string)) {
	for due := time.Now(); ; due = time.Now().Add(readingInterval) {
		refused := refusedPorts(socket, tcpAt, due)
		if len(refused) == 0 {
			return
		}
		// Any other may be for a part of the server's own that is yet to listen.
		for port := range listeningPorts() {
			if refused[port] {
				denied(egress.Unlisted(fmt.Sprint("localhost:", port)))
			}
		}
	}
}

// refusedPorts waits for a refusal, and adds those that come before due. It returns
// none once the socket is closed.
func refusedPorts(socket *os.File, tcpAt uint32, due time.Time) map[uint16]bool {
	ports, packet := map[uint16]bool{}, make([]byte, tcpAt+portSize)
	for deadline := (time.Time{}); socket.SetReadDeadline(deadline) == nil; deadline = due {
		if _, err := socket.Read(packet); err != nil {
			break
		}
		ports[binary.BigEndian.Uint16(packet[tcpAt:])] = true
	}
	return ports
}

// listeningPorts reads the machine's table, since a connection would reach what is not allowed.
func listeningPorts() map[uint16]bool {
	const stateListen = "0A"
	ports := map[uint16]bool{}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(path) // IPv6 may be turned off.
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == stateListen {
				address, hex, _ := strings.Cut(fields[1], ":")
				if port, _ := strconv.ParseUint(hex, 16, 16); servesLocalhost(address) {
					ports[uint16(port)] = true
				}
			}
		}
	}
	return ports
}

// servesLocalhost reads an address as the table prints it. The canary listens on another.
func servesLocalhost(address string) bool {
	const wildcard, v4, v6, v4InV6 = "", "100007F", "1000000", "FFFF00000100007F"
	return slices.Contains([]string{wildcard, v4, v6, v4InV6}, strings.TrimLeft(address, "0"))
}
