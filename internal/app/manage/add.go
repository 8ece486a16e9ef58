package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/shared"
)

// An Addition is what [Manager.Add] is to do.
type Addition struct {
	Name string
	// Describe returns the server. It passes each secret value through keep, and uses
	// what that returns in its place.
	Describe func(keep func(variable, value string) dialect.Text) (*dialect.Entry, error)
	// Clients narrows who gets an entry, and Workspace where.
	Clients   []dialect.Client
	Workspace string
	Share     bool
	// Sandbox, if set, confines it, in its trial too.
	Sandbox *config.Sandbox
	// Confirm has the user agree to the command before it runs.
	Confirm bool
	Asker   Asker
}

// An Asker puts questions to the user. It returns [io.EOF] if nobody answers.
type Asker interface {
	Ask(ctx context.Context, question string, hidden bool) (string, error)
	Confirm(ctx context.Context, question string) (bool, error)
}

// otherClients is the remedy for a client's file that cannot take an entry.
const otherClients = "Mend that, or name the other clients with --client"

// Add tries a server, writes its block, and gives clients an entry for it.
func (m Manager) Add(ctx context.Context, add Addition) error {
	s, err := m.open(ctx)
	if err != nil {
		return err
	}
	defer s.unlock()
	if err := errors.Join(s.findBinary(), s.checkNewName(add.Name)); err != nil {
		return err
	}
	e, err := s.describe(ctx, add)
	if err != nil {
		return err
	}
	server, err := s.addBlock(e, add)
	if err == nil && !s.DryRun {
		err = s.tryNew(ctx, server, e, add)
	}
	if err != nil {
		return err
	}

	for _, client := range s.recipients(add.Clients) {
		if profile := s.profileOf(client); !profile.HasServer(add.Name) {
			s.notef("%s: %q: not added, since it is not among the servers of the profile %q", client, add.Name, profile.Name)
		}
		if err := s.supply(ctx, client, server); err != nil {
			return fmt.Errorf("%w; nothing was changed. %s", err, otherClients)
		}
	}
	if len(s.files) > 0 {
		s.warnIfFleeting()
	}
	if err := s.commit(ctx, building); err != nil && s.checkFilesWritable() != nil {
		return fmt.Errorf("%w. %s", err, otherClients)
	} else if err != nil || s.DryRun {
		return err
	}
	s.sayStored()
	s.sayf("Added %s to %s.", server.Label, s.ConfigPath)
	return nil
}

func (s *session) checkNewName(name string) error {
	if label := serverblock.Label(name); label != name {
		return fmt.Errorf("%q cannot name a server; try %q", name, label)
	}
	if slices.ContainsFunc(s.cfg.Servers, func(server config.Server) bool { return server.Label == name || server.Name == name }) {
		return fmt.Errorf("%s has a server %q already; remove it first, or choose another name", s.ConfigPath, name)
	}
	return nil
}

// describe asks for each secret that the server names and the store lacks.
func (s *session) describe(ctx context.Context, add Addition) (*dialect.Entry, error) {
	e, err := add.Describe(func(variable, value string) dialect.Text {
		prefix, value := redact.Split(value)
		name := s.freeSecretName(add.Name, variable)
		s.newSecrets[name] = value
		parts := []dialect.Part{{Value: prefix}, {Kind: dialect.Secret, Value: name}}
		return dialect.Text{Written: prefix + "{secret:" + name + "}", Parts: slices.DeleteFunc(parts, func(p dialect.Part) bool { return p.Value == "" })}
	})
	if err == nil {
		err = confine(e, add.Sandbox, s.Dir)
	}
	if err != nil {
		return nil, err
	}
	for _, text := range e.Texts() {
		for _, part := range text.Parts {
			if part.Kind != dialect.Secret || s.hasSecret(part.Value) || s.DryRun {
				continue
			}
			s.newSecrets[part.Value], err = add.Asker.Ask(ctx, "Value of the secret "+part.Value, true)
			if errors.Is(err, io.EOF) {
				return nil, fmt.Errorf("secret %q is not set; give its value on stdin, or first run `mcpherd secret set %[1]s`", part.Value)
			} else if err != nil {
				return nil, err
			}
		}
	}
	for name, value := range s.newSecrets {
		err = errors.Join(err, secrets.Check(name, value))
	}
	return e, err
}

func (s *session) addBlock(e *dialect.Entry, add Addition) (config.Server, error) {
	e.Name, e.Project = add.Name, add.Workspace
	policy := serverblock.PolicyFor(e, add.Share)
	for _, client := range add.Clients {
		policy.Clients = append(policy.Clients, string(client))
	}
	block, err := serverblock.New(e, policy)
	if err != nil {
		return config.Server{}, err
	}
	if !exists(s.ConfigPath) {
		s.book.Made = true
	}
	text := block.Text(add.Name, add.Name)
	if err := s.setConfig(s.text.Append(text)); err != nil {
		return config.Server{}, err
	}
	s.Report.Show(Change{File: s.ConfigPath, Name: add.Name, Added: strings.Split(strings.TrimSpace(text), "\n")})
	s.book.Servers[add.Name] = &provenance{
		Origins: []install.Origin{install.ExactOrigin(e, s.newSecrets)},
		Secrets: slices.Sorted(maps.Keys(s.newSecrets)),
	}
	return s.cfg.Servers[len(s.cfg.Servers)-1], nil
}

func (s *session) tryNew(ctx context.Context, server config.Server, e *dialect.Entry, add Addition) error {
	if add.Confirm {
		agreed, err := add.Asker.Confirm(ctx, "Start this server?")
		if errors.Is(err, io.EOF) {
			return errors.New("nothing was run or changed; give --yes to agree to the server above")
		} else if !agreed {
			return cmp.Or(err, errors.New("nothing was run or changed"))
		}
	}
	var tools int
	err := s.withHost(s.cfg, server, func(h *host.Host) (err error) {
		tools, err = h.Check(ctx, host.Client{Server: server.Label, Dir: cmp.Or(add.Workspace, s.Dir), Env: s.machine.Env})
		return err
	})
	switch failure, _ := errors.AsType[*shared.Failure](err); {
	case ctx.Err() != nil:
		return errors.New("interrupted; nothing was changed")
	case failure != nil && failure.Kind == shared.NeedsLogin && len(e.Headers) == 0:
		s.notef("The server wants a login: run `mcpherd login %q` next.", server.Label)
	case err != nil:
		return fmt.Errorf("nothing was changed, since the server failed: %s", redact.Scrub(err.Error(), slices.Collect(maps.Values(s.newSecrets))))
	default:
		s.sayf("The server works; tools: %d.", tools)
	}
	return nil
}

// recipients installs all clients for a user who has yet to choose any.
func (s *session) recipients(named []dialect.Client) []dialect.Client {
	if named != nil {
		s.book.Uninstalled = slices.DeleteFunc(s.book.Uninstalled, func(client dialect.Client) bool { return slices.Contains(named, client) })
		return named
	}
	if len(s.book.Clients) == 0 {
		for _, client := range s.machine.Found() {
			s.book.Clients[client] = ""
		}
	}
	if len(s.book.Clients) == 0 {
		s.notef("No client was found. Give yours the entry: mcpherd connect")
	}
	return s.book.installed()
}
