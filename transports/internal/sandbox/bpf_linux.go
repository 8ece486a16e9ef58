//go:build amd64 || arm64

package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// A filter is a piece of a classic BPF program, for seccomp or for a socket.
type filter []unix.SockFilter

func program(pieces ...filter) *unix.SockFprog {
	steps := slices.Concat(pieces...)
	return &unix.SockFprog{Len: uint16(len(steps)), Filter: &steps[0]}
}

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func verdict(action uint32) filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

// when runs the body, which ends in a verdict, if what was loaded is one of the values.
func when(values []uint32, body ...filter) (f filter) {
	steps := slices.Concat(body...)
	for i, value := range values {
		f = append(f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(values) - i)})
	}
	return slices.Concat(f, filter{{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(steps))}}, steps)
}
