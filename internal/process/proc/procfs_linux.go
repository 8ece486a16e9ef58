package proc

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/reserve"
)

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// vanished reports whether a read failed because its process or thread has ended.
func vanished(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) }

// readSmall takes half the system calls of os.ReadFile, which counts where a
// look at one tree reads dozens of files.
func readSmall(path string) (string, error) {
	text, err := reserve.Use(func() (string, error) { return readAll(path) })
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}

func readAll(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EINTR) {
		return readAll(path)
	} else if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var text strings.Builder
	for buf := make([]byte, 1024); ; {
		n, err := unix.Read(fd, buf)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return "", err
		case n == 0:
			return text.String(), nil
		default:
			text.Write(buf[:n])
		}
	}
}

// numbersIn lists the pids or thread ids that a folder has entries for.
func numbersIn(path string) ([]int, error) {
	names, err := reserve.Use(func() ([]string, error) {
		dir, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		return dir.Readdirnames(0)
	})
	return numbersAmong(names), err
}

func numbersAmong(words []string) (numbers []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func parseStat(pid int, stat string) (Process, bool) {
	// The name is the process's own choice, brackets and spaces included.
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	const state, parent, group, session, threads, start = 0, 1, 2, 3, 17, 19
	if open < 0 || end < open || len(fields) <= start {
		return Process{}, false
	}
	p := Process{ID: ID{PID: pid}, Name: stat[open+1 : end]}
	var running int
	var errs [5]error
	p.Parent, errs[0] = strconv.Atoi(fields[parent])
	p.Group, errs[1] = strconv.Atoi(fields[group])
	p.Session, errs[2] = strconv.Atoi(fields[session])
	running, errs[3] = strconv.Atoi(fields[threads])
	p.Start, errs[4] = strconv.ParseUint(fields[start], 10, 64)
	if errors.Join(errs[:]...) != nil {
		return Process{}, false
	}
	// The first thread shows as a zombie while the others still hold the files.
	p.Zombie = fields[state] == "X" || fields[state] == "Z" && running <= 1
	return p, true
}
