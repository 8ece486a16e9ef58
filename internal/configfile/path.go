package configfile

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// DefaultPath returns $MCPHERD_CONFIG, else mcpherd/config.hcl in the user's
// configuration folder. It never looks in the working directory, because a
// cloned repository must not supply commands to run.
func DefaultPath() (string, error) {
	if path := os.Getenv("MCPHERD_CONFIG"); path != "" {
		return path, nil
	}
	dir, err := os.UserConfigDir()
	if err == nil && !filepath.IsAbs(dir) {
		err = fmt.Errorf("%q is a relative path", dir)
	}
	if err != nil {
		return "", fmt.Errorf("find the configuration folder (or set MCPHERD_CONFIG): %w", err)
	}
	path := filepath.Join(dir, "mcpherd", "config.hcl")
	if runtime.GOOS == "windows" {
		return outsideAppData(path), nil
	}
	return path, nil
}

// outsideAppData returns a path at which all programs see one file: what is
// written to AppData below a packaged app, such as Claude Desktop, is seen only
// there. A file that is in AppData already stays in use, as clients' entries name it.
func outsideAppData(former string) string {
	home, err := os.UserHomeDir()
	if _, missing := os.Stat(former); missing == nil || err != nil || !filepath.IsAbs(home) {
		return former
	}
	return filepath.Join(home, ".config", "mcpherd", "config.hcl")
}
