package wine

import (
	"net"
	"strings"
	"testing"
)

// It is not parallel, so no other test's plugin can have the port.
func TestPluginsLeaveAzuritesPortFree(t *testing.T) {
	bind := func() error {
		listener, err := net.Listen("tcp", "127.0.0.1:10000")
		if err != nil {
			return err
		}
		return listener.Close()
	}
	if err := bind(); err != nil {
		t.Skip(err)
	}
	t.Run("while one runs", func(t *testing.T) {
		host := newScene(t).run(nil)
		host.Initialize("")
		host.CallTool("echo", "{}")
		if err := bind(); err != nil {
			t.Error(err)
		}
	})
}

func TestDoctorTriesEachGuarantee(t *testing.T) {
	s := newScene(t)
	if out := s.Run(s.mcpherd, "doctor").Stdout; strings.Count(out, "was cleared") != 4 {
		t.Errorf("doctor said:\n%s", out)
	}
}
