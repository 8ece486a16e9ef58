package doctor

import (
	"context"
	"fmt"

	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
)

// checkClients finds the entries that have drifted from the configuration.
func checkClients(ctx context.Context, m manage.Manager) (findings []Finding) {
	const subject = "clients"
	changes, problems := m.Drift(ctx)
	for _, problem := range problems {
		findings = append(findings, Finding{Warning, subject, problem.Error(), "Mend that, and run `mcpherd sync`."})
	}
	for _, change := range changes {
		findings = append(findings, Finding{Warning, subject, fmt.Sprintf("%s: %q: %s", change.File, change.Name, change.Why), "Run `mcpherd sync`."})
	}
	if findings == nil {
		findings = append(findings, Finding{Verdict: OK, Subject: subject, Text: "none is out of step with the configuration"})
	}
	return findings
}

// checkSecrets says nothing to a user who has none.
func checkSecrets(ctx context.Context, store *secrets.Store) []Finding {
	const subject = "secrets"
	stored, err := store.List()
	if err == nil && len(stored) == 0 {
		return nil
	} else if err == nil {
		_, err = store.Cipher(ctx)
	}
	switch {
	case err != nil:
		return []Finding{{Failure, subject, err.Error(), "Until then, no server that uses a stored secret can start."}}
	case store.KeyFile() != "":
		return []Finding{{Warning, subject, "their key is not in a keyring, but in the private file " + store.KeyFile(),
			"Keep that file out of backups, or take the secrets from a password manager with secret blocks."}}
	}
	return []Finding{{Verdict: OK, Subject: subject, Text: "their key is in the system's keyring"}}
}
