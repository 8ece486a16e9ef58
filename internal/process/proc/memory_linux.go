package proc

import (
	"fmt"
	"os"
	"strings"
)

func proportionalMemory(pid int) (uint64, bool) {
	rollup, _ := os.ReadFile(procPath(pid, "smaps_rollup"))
	_, figure, _ := strings.Cut(string(rollup), "\nPss:")
	var kibibytes uint64
	_, err := fmt.Sscan(figure, &kibibytes)
	return kibibytes << 10, err == nil
}
