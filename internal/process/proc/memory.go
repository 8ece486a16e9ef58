package proc

import "github.com/shirou/gopsutil/v3/process"

// ResidentMemory sums the resident sizes of the processes. It is quick, but
// counts a shared page once for each process that maps it.
func ResidentMemory(processes []Process) uint64 {
	var total uint64
	for _, p := range processes {
		// Not NewProcess, which holds a descriptor until the next collection.
		if info, err := (&process.Process{Pid: int32(p.PID)}).MemoryInfo(); err == nil {
			total += info.RSS
		}
	}
	return total
}

// Memory sums the processes' proportional set sizes, or where the system does
// not tell those, their resident sizes. It takes about 20 ms a gigabyte.
func Memory(processes []Process) uint64 {
	var total uint64
	for i, p := range processes {
		size, ok := proportionalMemory(p.PID)
		if !ok {
			size = ResidentMemory(processes[i : i+1])
		}
		total += size
	}
	return total
}
