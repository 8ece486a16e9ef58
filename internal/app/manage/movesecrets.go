package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// moveSecrets takes the secrets out of the entries that install has converted.
func (s *session) moveSecrets(ctx context.Context, files []*file) error {
	// A server's other entries must not come to use this one's secret unawares.
	for _, client := range s.members() {
		if _, err := s.filesOf(ctx, client); err != nil {
			return err
		}
	}
	if err := s.separateAccounts(files); err != nil {
		return err
	}
	for _, f := range files {
		for _, e := range f.entries() {
			if link, ok := install.AsLink(e); ok && s.isOurs(link) && f.record.Installed(f.doc, link) != nil {
				if err := s.moveSecretsOf(ctx, f, link); err != nil {
					return fmt.Errorf("%s: %w", f.Path, err)
				}
			} else if hasSecrets(e) {
				s.noteOn(f.Path, e.Name, "its secrets stay, since install has not made a server of it")
			}
		}
	}
	return s.setConfig(s.text)
}

// secretsOf returns the secrets among a link's variables, and the server that they are
// for. A link that leads nowhere has none.
func (s *session) secretsOf(link install.Link) (variables []dialect.Pair, label string, from *provenance) {
	variables = slices.DeleteFunc(slices.Clone(link.Env), func(v dialect.Pair) bool { return !isSecret(v) })
	i := slices.IndexFunc(s.cfg.Servers, func(server config.Server) bool { return leadsTo(link.Server, link.Workspace, server) })
	if len(variables) == 0 || i < 0 {
		return nil, "", nil
	}
	label, from = s.cfg.Servers[i].Label, s.book.provenanceOf(s.cfg.Servers[i])
	s.book.Servers[label] = from
	return variables, label, from
}

func hasSecrets(e *dialect.Entry) bool {
	words := e.Words()
	for i := range words {
		if redact.Word(words, i) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(e.Env, e.Headers), isSecret) || redact.Value(e.URL.Written)
}

// isSecret leaves a reference where it is: its value is not in the file.
func isSecret(v dialect.Pair) bool {
	name := strings.TrimPrefix(v.Name, "MCPHERD_HEADER_")
	// A literal argument or URL became a variable because it looked like one.
	named := redact.Name(name) || strings.HasPrefix(name, "MCPHERD_") && name != state.DirVariable
	return v.Value.IsLiteral() && name != state.DirVariable && redact.Likely(named, v.Value.Written)
}

func (s *session) moveSecretsOf(ctx context.Context, f *file, link install.Link) error {
	variables, label, from := s.secretsOf(link)
	for _, v := range variables {
		stored, err := s.bind(ctx, label, from, v)
		if err != nil {
			s.noteOn(f.Path, link.Name, "%s stays: %v", v.Name, err)
			continue
		}
		installed := f.record.Installed(f.doc, link)
		d, err := installed.DropVariable(f.doc, link, v.Name)
		if err != nil {
			return err
		}
		installed.Stored, f.purged = append(installed.Stored, stored), true
		f.change(d, Change{Name: link.Name, Removed: []string{fmt.Sprintf("%s = %s, which is now secret(%q)", v.Name, redact.Mask, stored.Secret)}})
	}
	return nil
}

// bind has a server take a variable from the store, unless it does so already.
func (s *session) bind(ctx context.Context, label string, from *provenance, v dialect.Pair) (serverblock.Stored, error) {
	block, _ := s.text.Server(label)
	if stored, ok := from.storedFor(v.Name); ok {
		if !slices.Contains(block.Calls("secret"), stored.Secret) || !s.hasSecret(stored.Secret) {
			return stored, errors.New("the server no longer takes it from " + stored.Secret)
		}
		superseded := slices.ContainsFunc(s.files, func(f *file) bool { return f.record.HasDropped(v.Name, v.Value.Written) })
		if !superseded && !s.holds(ctx, stored, v.Value.Written) {
			return stored, fmt.Errorf("the server uses the secret %s, which differs; to use this value, run `mcpherd secret set %[1]s`", stored.Secret)
		}
		return stored, nil
	}
	prefix, value := redact.Split(v.Value.Written)
	stored := serverblock.Stored{Variable: v.Name, Prefix: prefix, Secret: s.freeSecretName(label, v.Name)}
	text, err := stored.Bind(block)
	if err = errors.Join(err, secrets.Check(stored.Secret, value)); err == nil {
		err = s.setBlock(label, text)
	}
	if err == nil {
		s.newSecrets[stored.Secret] = value
		from.Stored, from.Secrets = append(from.Stored, stored), append(from.Secrets, stored.Secret)
	}
	return stored, err
}
