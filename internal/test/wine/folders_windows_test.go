package wine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// byDefault runs a command that has to find its folders by itself.
func (s *scene) byDefault(args ...string) string {
	cmd := s.Command(s.mcpherd, args...)
	cmd.Env = append(cmd.Env, "MCPHERD_STATE_DIR=", "MCPHERD_CONFIG=")
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestStateLeavesAppDataAndItsLedgersAreStillSwept(t *testing.T) {
	s := newScene(t)
	s.Write("home/AppData/Local/mcpherd/listener-token", "token")
	const entry = "home/AppData/Local/Packages/Claude_abc/LocalCache/Local/mcpherd/ledger/key-MARKER/"
	s.Write(entry+"owner.lock", "")
	record := s.Write(entry+"record.json", `{"version":1,"server":"old"}`)
	out := s.byDefault("reap")
	if token, _ := os.ReadFile(s.Path("home/.local/state/mcpherd/listener-token")); string(token) != "token" {
		t.Errorf("the token is now %q; reap said: %s", token, out)
	}
	if _, err := os.Stat(record); err == nil {
		t.Errorf("the entry was not swept; reap said: %s", out)
	}
}

func TestConfigurationIsOutsideAppDataUnlessItIsThereAlready(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"home/.config/mcpherd/config.hcl", "home/Roaming/mcpherd/config.hcl"} {
		s.Write(name, "sever {}\n")
		if out := s.byDefault("validate"); !strings.Contains(out, filepath.FromSlash(name)) {
			t.Errorf("with %s, validate said: %s", name, out)
		}
	}
}
