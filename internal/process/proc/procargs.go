//go:build unix

package proc

import (
	"encoding/binary"
	"slices"
	"strings"
)

// parseProcArgs reads macOS's kern.procargs2: the argument count, the program's
// path, padding, the arguments and the environment. Empty words end nothing: a
// process that sets its title, as npx does, fills its arguments with NULs.
func parseProcArgs(block []byte) (args, env []string) {
	if len(block) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(block[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int(binary.LittleEndian.Uint32(block)), len(words))
	empty := func(word string) bool { return word == "" }
	return slices.DeleteFunc(words[:count], empty), slices.DeleteFunc(words[count:], empty)
}
