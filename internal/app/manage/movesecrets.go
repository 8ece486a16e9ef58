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
	for _, f := range files {
		for _, e := range f.entries() {
			link, ok := install.AsLink(e)
			if ok && s.isOurs(link) && f.record.Installed(f.doc, link) != nil {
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
	variables := slices.DeleteFunc(slices.Clone(link.Env), func(v dialect.Pair) bool { return !isSecret(v) })
	i := slices.IndexFunc(s.cfg.Servers, func(server config.Server) bool { return leadsTo(link.Server, link.Workspace, server) })
	if len(variables) == 0 || i < 0 {
		return nil
	}
	server := s.cfg.Servers[i]
	label, from := server.Label, s.book.provenanceOf(server)
	s.book.Servers[label] = from
	if s.isContested(link, variables, from) {
		var err error
		if label, err = s.separate(f, link, label); err != nil {
			return err
		}
		from = s.book.Servers[label]
	}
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

func (p *provenance) storedFor(variable string) (serverblock.Stored, bool) {
	if i := slices.IndexFunc(p.Stored, func(stored serverblock.Stored) bool { return stored.Variable == variable }); i >= 0 {
		return p.Stored[i], true
	}
	return serverblock.Stored{}, false
}

// isContested reports whether another entry gives the server other values than this.
func (s *session) isContested(link install.Link, variables []dialect.Pair, from *provenance) bool {
	for _, f := range s.files {
		for _, e := range f.entries() {
			if other, ok := install.AsLink(e); ok && other.Server == link.Server && s.isOurs(other) && slices.ContainsFunc(variables, func(v dialect.Pair) bool {
				_, settled := from.storedFor(v.Name)
				return !settled && other.Variable(v.Name) != v.Value.Written
			}) {
				return true
			}
		}
	}
	return false
}

// separate gives a link a copy of its server, and returns that one's label.
func (s *session) separate(f *file, link install.Link, label string) (string, error) {
	servers := serverblock.NewFile(s.text, s.cfg)
	placed, _ := servers.Copy(label, link.Entry, nil)
	if err := s.setConfig(servers.Merged()); err != nil {
		return "", err
	}
	from := s.book.Servers[label]
	origin := s.originBefore(f, link, f.record.Installed(f.doc, link))
	from.Origins = slices.DeleteFunc(from.Origins, func(o install.Origin) bool { return o == origin })
	s.book.Servers[placed.Label] = &provenance{Converted: true, Stored: slices.Clone(from.Stored)}
	s.book.noteOrigin(placed.Label, origin)
	s.noteOn(f.Path, link.Name, "it gets %q, a copy of the server %q, since another entry has other secrets for that", placed.Label, label)

	words := link.Words()
	for i, word := range slices.Backward(words) {
		if word == link.Server {
			words[i] = placed.Name
			break
		}
	}
	return placed.Label, f.relink(link, words, "")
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
		_, err = s.decode(text.Only(label)) // The whole is loaded once, at the end.
	}
	if err == nil {
		s.text, s.newSecrets[stored.Secret] = text, value
		from.Stored, from.Secrets = append(from.Stored, stored), append(from.Secrets, stored.Secret)
	}
	return stored, err
}
