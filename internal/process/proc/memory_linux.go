//go:build !fakexnu

package proc

import (
	"fmt"
	"strings"
)

func proportionalMemory(pid int) (uint64, bool) {
	rollup, _ := readSmall(procPath(pid, "smaps_rollup"))
	_, figure, _ := strings.Cut(rollup, "\nPss:")
	var kibibytes uint64
	_, err := fmt.Sscan(figure, &kibibytes)
	return kibibytes << 10, err == nil
}
