package manage

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
)

// confine gives an entry a sandbox, whose paths start from dir and may hold placeholders.
func confine(e *dialect.Entry, policy *config.Sandbox, dir string) error {
	if policy == nil {
		return nil
	}
	if e.IsRemote() {
		return errors.New("a remote server runs elsewhere, and takes no sandbox")
	}
	paths := func(written []string) (texts []dialect.Text) {
		for _, path := range written {
			if path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "{") {
				path = filepath.Join(dir, path)
			}
			texts = append(texts, dialect.Scan(path, placeholder))
		}
		return texts
	}
	e.Sandbox = &dialect.Sandbox{Read: paths(policy.Read), Write: paths(policy.Write), Network: policy.Network, AcceptLandlockOnly: policy.AcceptLandlockOnly}
	return nil
}
