package testserver

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/process/title"
)

// The executable is run again as "ROLE SPEC JOURNAL". Its stdin is then the
// writing end of a pipe, on which the helper reports its pid or its failure:
// unlike an extra descriptor, that works on Windows too.
const (
	roleHelper   = "helper"
	roleLauncher = "launch-helper" // the middle of a double fork
)

type helperSpec struct {
	detach, stubborn, stdout, scrub, title bool
	mb                                     int
	lock, name                             string
}

func parseHelperSpec(text string) (spec helperSpec, err error) {
	for word := range strings.SplitSeq(text, ",") {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "", "child":
		case "detach":
			spec.detach = true
		case "stubborn":
			spec.stubborn = true
		case "stdout":
			spec.stdout = true
		case "scrub":
			spec.scrub = true
		case "title":
			spec.title = true
		case "lock":
			spec.lock = value
		case "name":
			spec.name = value
		case "mb":
			if spec.mb, err = strconv.Atoi(value); err != nil {
				return spec, fmt.Errorf("helper option mb: %w", err)
			}
		default:
			return spec, fmt.Errorf("unknown helper option %q", word)
		}
	}
	return spec, nil
}

// startHelper returns once the helper is set up and, if detached, an orphan.
func startHelper(text, journalPath string) (pid int, err error) {
	spec, err := parseHelperSpec(text)
	if err != nil {
		return 0, err
	}
	role := roleHelper
	if spec.detach {
		role = roleLauncher
	}
	cmd, err := rerun(role, text, journalPath)
	if err != nil {
		return 0, err
	}
	if spec.detach {
		cmd.SysProcAttr = ownSession()
	}
	if spec.scrub {
		cmd.Env = []string{}
	}
	if spec.stdout {
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	}
	reports, reporter, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer reports.Close()
	cmd.Stdin = reporter
	if err := errors.Join(cmd.Start(), reporter.Close()); err != nil {
		return 0, err
	}
	if !spec.detach {
		go func() { _ = cmd.Wait() }()
	} else if err := cmd.Wait(); err != nil {
		return 0, fmt.Errorf("launching a helper: %w", err)
	}
	report, _ := bufio.NewReader(reports).ReadString('\n')
	report = strings.TrimSpace(report)
	if pid, err = strconv.Atoi(report); err != nil {
		return 0, fmt.Errorf("helper failed: %s", report)
	}
	return pid, nil
}

func rerun(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	return exec.Command(self, args...), err
}

func helperMain(args []string) int {
	if len(args) != 3 {
		complain(errors.New("helpers are started with -helper"))
		return 2
	}
	run := runHelper
	if args[0] == roleLauncher {
		run = launchHelper
	}
	if err := run(args[1], args[2]); err != nil {
		fmt.Fprintln(os.Stdin, err)
		return 1
	}
	return 0
}

func launchHelper(text, journalPath string) error {
	cmd, err := rerun(roleHelper, text, journalPath)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Start()
}

func runHelper(text, journalPath string) error {
	spec, err := parseHelperSpec(strings.Clone(text))
	if err != nil {
		return err
	}
	journal, err := openJournal(strings.Clone(journalPath), spec.name)
	if err != nil {
		return err
	}
	onTerm(journal, spec.stubborn, func() { os.Exit(0) })
	if spec.lock != "" {
		lock := flock.New(spec.lock)
		defer lock.Close()
		if locked, err := lock.TryLock(); err != nil {
			return err
		} else if !locked {
			return fmt.Errorf("%s is locked by an earlier helper", spec.lock)
		}
	}
	if spec.title {
		title.Set("titled")
	}
	ballast := resident(spec.mb)
	journal.note(Helper)
	fmt.Fprintln(os.Stdin, os.Getpid())
	time.Sleep(lingerLimit)
	runtime.KeepAlive(ballast)
	return nil
}
