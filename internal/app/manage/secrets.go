package manage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
)

// A SecretInfo describes a secret that is stored, declared or used.
type SecretInfo struct {
	Name    string    `json:"name"`
	From    Source    `json:"from"`
	Changed time.Time `json:"changed,omitzero"`
	// Servers are the labels of those that use it.
	Servers []string `json:"servers"`
}

// A Source is where a secret comes from.
type Source string

// The sources.
const (
	FromStore   Source = "store"
	FromCommand Source = "command"
	NotSet      Source = "not set"
)

// Secrets lists them by name. It needs no key.
func (m Manager) Secrets() ([]SecretInfo, error) {
	s, err := m.look()
	if err != nil {
		return nil, err
	}
	stored, err := s.secrets.List()
	if s.loadConfig() != nil {
		s.notef("mcpherd: %s has mistakes, so the servers that use secrets are not known; see mcpherd validate", s.ConfigPath)
	}
	found, users := map[string]SecretInfo{}, map[string][]string{}
	for _, block := range s.text.Servers() {
		for _, name := range block.Calls("secret") {
			found[name], users[name] = SecretInfo{From: NotSet}, append(users[name], block.Label)
		}
	}
	for _, secret := range stored {
		found[secret.Name] = SecretInfo{From: FromStore, Changed: secret.Changed}
	}
	for _, secret := range s.cfg.Secrets {
		found[secret.Name] = SecretInfo{From: FromCommand}
	}
	list := []SecretInfo{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		list = append(list, SecretInfo{name, found[name].From, found[name].Changed, append([]string{}, users[name]...)})
	}
	return list, err
}

func (s *session) usersOf(secret string) []string {
	labels := []string{}
	for _, block := range s.text.Servers() {
		if slices.Contains(block.Calls("secret"), secret) {
			labels = append(labels, block.Label)
		}
	}
	return labels
}

// SetSecret stores a secret, even while the configuration has mistakes.
func (m Manager) SetSecret(ctx context.Context, name, value string) error {
	s, err := m.look()
	if err != nil {
		return err
	}
	if s.loadConfig() == nil && s.isCommand(name) {
		return fmt.Errorf("%s has a secret %q block, whose command would be used instead", s.ConfigPath, name)
	}
	if prefix, _ := redact.Split(value); prefix != "" && strings.Contains(s.text.Text(), fmt.Sprintf("%s${secret(%q)}", prefix, name)) {
		return fmt.Errorf("%s has %q before %s already; give only what follows that", s.ConfigPath, prefix, name)
	}
	if _, err := s.secrets.Set(ctx, map[string]string{name: value}); err != nil {
		return err
	}
	if users := s.usersOf(name); len(users) > 0 {
		s.sayf("Stored %s. It is used from the next call of %s.", name, strings.Join(users, ", "))
	} else {
		s.sayf("Stored %s. Use it as secret(%[1]q) in a transport block.", name)
	}
	return nil
}

// RemoveSecret deletes a stored secret.
func (m Manager) RemoveSecret(ctx context.Context, name string) error {
	s, err := m.look()
	if err == nil {
		err = s.secrets.Remove(ctx, name)
	}
	if err != nil {
		return err
	}
	s.sayf("Removed %s.", name)
	if s.loadConfig() == nil && !s.isCommand(name) && len(s.usersOf(name)) > 0 {
		s.notef("These servers cannot start without it: %s", strings.Join(s.usersOf(name), ", "))
	}
	return nil
}

func (s *session) isCommand(name string) bool {
	return slices.ContainsFunc(s.cfg.Secrets, func(secret config.Secret) bool { return secret.Name == name })
}

// pendingSecrets is the store as it will be once the session is committed.
type pendingSecrets struct {
	*secrets.Store
	values map[string]string
}

func (s *session) pending() pendingSecrets { return pendingSecrets{s.secrets, s.newSecrets} }

func (p pendingSecrets) Get(ctx context.Context, name string) (string, error) {
	if value, ok := p.values[name]; ok {
		return value, nil
	}
	return p.Store.Get(ctx, name)
}

// hasSecret reports whether secret(name) would give a value.
func (s *session) hasSecret(name string) bool {
	_, pending := s.newSecrets[name]
	return pending || s.secrets.Version(name) != "" || s.isCommand(name)
}

// freeSecretName names a secret after its server and variable. It never gives one
// that exists, which is how a registry's entry cannot reach the user's other secrets.
func (s *session) freeSecretName(label, variable string) string {
	const longest = 50
	tidy := func(text string) string {
		text = strings.TrimLeft(unfitForEntry().ReplaceAllString(text, "_"), "-")
		return text[:min(len(text), longest)]
	}
	wanted := tidy(label) + "." + tidy(strings.TrimPrefix(strings.TrimPrefix(variable, "MCPHERD_"), "HEADER_"))
	name := wanted
	for n := 2; s.hasSecret(name); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

func (s *session) sayStored() {
	for _, name := range slices.Sorted(maps.Keys(s.newSecrets)) {
		if !s.DryRun {
			s.sayf("Stored the secret %s; renew it with: mcpherd secret set %[1]s", name)
		}
	}
}
