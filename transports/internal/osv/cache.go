package osv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

const (
	cacheVersion = 1
	// freshFor is how long a verdict spares us the question. An older one that
	// found malware still counts when there is no answer.
	freshFor = time.Hour
)

// A verdict is OSV's last answer about one release. Each has a file to itself,
// so that plugins need no lock.
type verdict struct {
	Version    int       `json:"version"`
	Checked    time.Time `json:"checked"`
	Advisories []string  `json:"advisories,omitempty"`
}

func (v verdict) fresh() bool {
	age := time.Since(v.Checked)
	return age >= 0 && age < freshFor
}

func verdictPath(stateDir, url string, r release) string {
	return filepath.Join(stateDir, "osv", state.Hash(url, r.ecosystem, r.name, r.version)+".json")
}

// readVerdict takes a file that is damaged, or of another version, for none.
func readVerdict(path string) verdict {
	var v verdict
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &v) != nil || v.Version != cacheVersion {
		return verdict{}
	}
	return v
}

func writeVerdict(path string, advisories []string) {
	data, err := json.Marshal(verdict{Version: cacheVersion, Checked: time.Now(), Advisories: advisories})
	if err == nil && state.MakeDir(filepath.Dir(path)) == nil {
		_ = state.WriteDisposable(path, data) // The next start asks again.
	}
}
