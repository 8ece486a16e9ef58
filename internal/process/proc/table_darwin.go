package proc

import "golang.org/x/sys/unix"

const stateZombie = 5 // SZOMB in sys/proc.h

func keepsOrphans() bool { return false }

// Realm names the boot in which an [ID] has meaning.
func Realm() (boot, namespace string) {
	boot, _ = unix.Sysctl("kern.bootsessionuuid")
	return boot, ""
}

// Lookup describes the process that has pid now.
func Lookup(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid {
		return Process{}, false
	}
	return describe(info), true
}

func describe(info *unix.KinfoProc) Process {
	pid, start := int(info.Proc.P_pid), info.Proc.P_starttime
	session, _ := unix.Getsid(pid)
	return Process{
		// The kernel stores this time at the fork, so it does not follow the clock.
		ID:      ID{PID: pid, Start: uint64(start.Sec)*1e6 + uint64(start.Usec)},
		Parent:  int(info.Eproc.Ppid),
		Group:   int(info.Eproc.Pgid),
		Session: session,
		Name:    unix.ByteSliceToString(info.Proc.P_comm[:]),
		Zombie:  info.Proc.P_stat == stateZombie,
	}
}

func selectPIDs(test func(pid int) bool) []Process {
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var found []Process
	for i := range table {
		if test(int(table[i].Proc.P_pid)) {
			found = append(found, describe(&table[i]))
		}
	}
	return found
}

// Args returns a process's command line.
func Args(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	args, _ := parseProcArgs(block)
	return args
}

// Environ returns the environment that a process started with, if we may read it.
func Environ(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	_, env := parseProcArgs(block)
	return env
}
