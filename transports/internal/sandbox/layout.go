package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

const (
	// guardedNames, in a writable folder, say what git or a client is to run.
	guardedNames = `.git/hooks .git/config .git/config.worktree .git/commondir .husky .gitconfig .config/git
		.mcp.json .claude .claude.json .cursor .vscode .gemini .zed .devin .codex .opencode opencode.json opencode.jsonc
		.codeium .hermes .config/Claude .config/Code .config/zed .config/opencode .config/devin .config/mcpherd`
	// certificateVariables name files that TLS needs.
	certificateVariables = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE"
)

// A layout is the files that a program sees. Its paths have no links in them, but
// for the last part of a guarded one.
type layout struct {
	privateFolders
	// dir is the working directory, which need not be readable.
	dir         string
	read, write []string
	// links lead to those from the paths as they were written.
	links []link
	// guarded are read-only, though within write. Some may not exist.
	guarded []string
	// hidden are mcpherd's own, though within read or write.
	hidden []string
}

func planLayout(policy Policy, server Server, private privateFolders) (l layout, err error) {
	dir, err := filepath.Abs(server.Command.Dir)
	if err != nil {
		return l, err
	}
	workdir, err := follow(dir)
	if err != nil {
		return l, err
	}
	l = layout{privateFolders: private, dir: workdir.real, links: workdir.links}
	ours := ownPaths(server)
	if err := l.addListed(policy, ours); err != nil {
		return l, err
	}
	env := environ.Env(server.Command.Env)
	l.addImplied(env, append(strings.Fields(systemPaths), certificates(env)...)...)
	l.addProgram(server.Command)
	l.write = outermost(l.write, nil)
	l.read = outermost(l.read, l.write)
	for _, path := range ours {
		if withinAny(path, l.read) || withinAny(path, l.write) {
			l.hidden = append(l.hidden, path)
		}
	}
	l.hidden = outermost(l.hidden, nil)

	self, _ := os.Executable() // One that is gone needs no guard.
	guards := []string{self, server.EnvFile, server.StateDir, os.Getenv(confine.ConfigVariable)}
	for _, folder := range slices.Concat(l.write, []string{l.dir}) {
		paths := slices.Concat(in(folder, guardedNames), gitPaths(folder))
		guards = slices.Concat(guards, paths, linksIn(paths))
	}
	for _, path := range guards {
		l.guard(path)
	}
	l.guarded = outermost(l.guarded, l.hidden)
	return l, nil
}

// addListed takes the block's own paths.
func (l *layout) addListed(policy Policy, ours []string) error {
	var trails []trail
	for i, path := range slices.Concat(policy.Write, policy.Read) {
		if path == "" {
			continue // It is env("DIR", "").
		}
		t, err := follow(absolute(path, l.dir))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%s does not exist; create it, or take it off the list", path)
		case err != nil:
			return err
		case t.real == "/" || t.real == "/dev" || within(t.real, "/proc"):
			return fmt.Errorf("%s cannot be allowed, as it leads to other processes; list the folders that the server needs", path)
		case withinAny(t.real, ours):
			return fmt.Errorf("%s cannot be allowed, as it is mcpherd's own", path)
		case i < len(policy.Write):
			l.write = append(l.write, t.real)
		default:
			l.read = append(l.read, t.real)
		}
		trails, l.links = append(trails, t), append(l.links, t.links...)
	}
	for _, t := range trails {
		if planted, ok := l.plantable(t); ok {
			return fmt.Errorf("%s is a link that the server could point anywhere; if it should reach %s, list that instead", planted.path, t.real)
		}
	}
	return nil
}

// plantable returns a link on the trail that the server could have made, in an
// earlier start, to have something else allowed in this one.
func (l *layout) plantable(t trail) (link, bool) {
	for _, each := range t.links {
		holds := func(folder string) bool { return within(each.path, folder) && !within(t.real, folder) }
		if slices.ContainsFunc(l.write, holds) || holds(l.home) {
			return each, true
		}
	}
	return link{}, false
}

// addImplied makes paths readable that the user did not list, if they are harmless.
func (l *layout) addImplied(env environ.Env, paths ...string) {
	home, _ := follow(env.Get("HOME")) // Of one that is missing, the nearest folder will do.
	for _, path := range paths {
		t, err := follow(absolute(path, l.dir))
		if _, planted := l.plantable(t); err == nil && !planted && !within(home.real, t.real) {
			l.read, l.links = append(l.read, t.real), append(l.links, t.links...)
		}
	}
}

// guard keeps a path read-only, with each link on the way to it.
func (l *layout) guard(path string) {
	if !filepath.IsAbs(path) {
		return
	}
	t, err := follow(path)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		if len(t.links) > 0 {
			path = missing.Path
		}
		t.real = path
	} else if err != nil {
		t.real = ""
	}
	for _, each := range append(t.links, link{path: t.real}) {
		// A folder that is listed by its own name is meant to be written.
		if withinAny(each.path, l.write) && !slices.Contains(l.write, each.path) {
			l.guarded = append(l.guarded, each.path)
		}
	}
}

// linksIn lists the links directly within those of the paths that are folders, as a
// hook that leads to a script of the project.
func linksIn(paths []string) (links []string) {
	for _, path := range paths {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink != 0 {
				links = append(links, filepath.Join(path, entry.Name()))
			}
		}
	}
	return links
}

// ownPaths lists what is mcpherd's: its state, its configuration and its sockets.
func ownPaths(server Server) (paths []string) {
	candidates := []string{server.StateDir, os.Getenv(confine.ConfigVariable), fmt.Sprint("/tmp/mcpherd-", os.Geteuid())}
	if dir, err := os.UserConfigDir(); err == nil {
		candidates = append(candidates, filepath.Join(dir, "mcpherd"))
	}
	for _, path := range candidates {
		if t, err := follow(path); err == nil && filepath.IsAbs(path) {
			paths = append(paths, t.real)
		}
	}
	return paths
}

func certificates(env environ.Env) (paths []string) {
	for name := range strings.FieldsSeq(certificateVariables) {
		paths = append(paths, filepath.SplitList(env.Get(name))...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// forInstaller lets a launcher read what the server may, as a project can supply
// the package, and write to none of it.
func (l layout) forInstaller() layout {
	l.read, l.write, l.guarded = outermost(slices.Concat(l.read, l.write), nil), nil, nil
	return l
}
