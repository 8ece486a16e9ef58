package wine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// runShim has a host find the shim by its bare name. Each value is passed on to
// the test server, as that of a flag which takes any text.
func (s *scene) runShim(file string, values ...string) *testkit.Peer {
	shim := s.Write(filepath.Join("my %SECRET% tools", file), "@echo off\r\n\""+s.server+"\" %*\r\n")
	args := []string{"run", "--", strings.TrimSuffix(file, filepath.Ext(file))}
	for _, value := range values {
		args = append(args, "-name", value)
	}
	cmd := s.Command(s.mcpherd, args...)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(shim)+";"+os.Getenv("PATH"), "SECRET=expanded")
	return s.StartCommand(cmd)
}

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

func (s *scene) checkNothingRan() {
	if _, err := os.Stat(s.Path("ran")); err == nil {
		s.t.Error("an argument was run as a command")
	}
}

func TestShimGetsItsArgumentsAsTheyWere(t *testing.T) {
	for _, value := range []string{"two words", "", `C:\dir\`, `C:\my dir\`, "a^b", "a=b,c;(d)", "naïve", "100%", "%SECRET%", "!SECRET!", "a&mkdir ran", "a|mkdir ran", "a>ran"} {
		t.Run(value, func(t *testing.T) {
			if strings.Contains(value, "%") && underWine() {
				t.Skip("unlike that of Windows, Wine's cmd.exe expands what %* yields")
			}
			s := newScene(t)
			host := s.runShim("launch.cmd", value)
			host.Initialize("")
			if got := host.Info("info").Args[1:]; !slices.Equal(got, []string{"-name", value}) {
				t.Errorf("the server got %q", got)
			}
			s.checkNothingRan()
		})
	}
}

// The C runtime reads a doubled quote as one, and stays inside the quotes. The
// test server is in Go, which does not, so its command line is compared instead.
func TestShimKeepsQuotesFromEndingAnArgument(t *testing.T) {
	s := newScene(t)
	host := s.runShim("launch.bat", `"&mkdir,ran&"`, `\"|mkdir,ran`)
	host.Initialize("")
	line, err := (&process.Process{Pid: int32(host.Info("info").PID)}).Cmdline()
	if want := ` -name """&mkdir,ran&""" -name "\\""|mkdir,ran"`; err != nil || !strings.HasSuffix(line, want) {
		t.Errorf("the command line is %s (%v), and should end in %s", line, err, want)
	}
	s.checkNothingRan()
}

func TestShimRefusesALineBreak(t *testing.T) {
	s := newScene(t)
	host := s.runShim("launch.cmd", "a\nmkdir ran")
	answer := host.Call("initialize", plainHello)
	if !strings.Contains(string(answer.Raw), "argument 2 holds a line break") {
		t.Errorf("the answer is %s", answer.Raw)
	}
	s.checkNothingRan()
}
