package proc

// ResidentMemory sums the resident sizes of the processes. It is quick, but
// counts a shared page once for each process that maps it.
func ResidentMemory(processes []Process) uint64 {
	var total uint64
	for _, p := range processes {
		total += residentMemory(p.PID)
	}
	return total
}

// Memory sums the processes' proportional set sizes, or where the system does
// not tell those, their resident sizes. It takes about 20 ms a gigabyte.
func Memory(processes []Process) uint64 {
	var total uint64
	for _, p := range processes {
		size, ok := proportionalMemory(p.PID)
		if !ok {
			size = residentMemory(p.PID)
		}
		total += size
	}
	return total
}
