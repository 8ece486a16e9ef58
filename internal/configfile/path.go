package configfile

import (
	"fmt"
	"os"
	"path/filepath"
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
	return filepath.Join(dir, "mcpherd", "config.hcl"), nil
}
