//go:build !darwin && !fakexnu

package proc

import "github.com/shirou/gopsutil/v3/process"

func residentMemory(pid int) uint64 {
	// Not NewProcess, which holds a descriptor until the next collection.
	info, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return info.RSS
}
