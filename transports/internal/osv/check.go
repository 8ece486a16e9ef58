// Package osv keeps known malware from starting. It finds the packages that an
// npx, uvx or pipx command would run, and asks OSV (https://osv.dev) about them.
package osv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

const (
	// patience bounds a whole check.
	patience    = 5 * time.Second
	maxReleases = 64
)

// ErrMalware refuses a start.
var ErrMalware = errors.New("malware_check refused the start")

// A Checker checks one server's command.
type Checker struct {
	// Env is the server's, and supplies [URLVariable] and the proxy.
	Env      environ.Env
	StateDir string
	// Log is told of all that could not be checked. It must be safe for concurrent use.
	Log io.Writer
}

// Check fails with [ErrMalware] if the command line runs a package that OSV
// lists as malicious. That OSV cannot be reached is no error.
func (c Checker) Check(ctx context.Context, argv []string) error {
	return c.check(ctx, releasesOf(argv))
}

// CheckRelease is [Checker.Check] for one version of a package of "npm" or "PyPI".
func (c Checker) CheckRelease(ctx context.Context, registry, name, version string) error {
	if registry == pypi {
		name = normalizePython(name)
	}
	return c.check(ctx, []release{{registry, name, version}})
}

func (c Checker) check(ctx context.Context, releases []release) error {
	switch {
	case len(releases) == 0:
		fmt.Fprintln(c.Log, "mcpherd: malware_check: the command names no npm or PyPI package, so nothing was checked")
		return nil
	case len(releases) > maxReleases:
		return fmt.Errorf("malware_check: the command names %d packages, and at most %d can be checked", len(releases), maxReleases)
	}
	service, err := newService(c.Env)
	if err != nil {
		return err
	}
	defer service.client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	refusals := make([]error, len(releases))
	var group sync.WaitGroup
	for i, r := range releases {
		group.Go(func() { refusals[i] = refusal(r, c.advisories(ctx, service, r)) })
	}
	group.Wait()
	return errors.Join(refusals...)
}

func (c Checker) advisories(ctx context.Context, service *service, r release) []string {
	path := verdictPath(c.StateDir, service.url, r)
	known := readVerdict(path)
	if known.fresh() {
		return known.Advisories
	}
	found, err := service.query(ctx, r)
	switch {
	case err == nil, len(found) > 0:
		writeVerdict(path, found)
		return found
	case len(known.Advisories) > 0:
		return known.Advisories
	}
	fmt.Fprintf(c.Log, "mcpherd: malware_check: the %s starts unchecked, as OSV gave no answer: %v\n", r, err)
	return nil
}

func refusal(r release, advisories []string) error {
	if len(advisories) == 0 {
		return nil
	}
	err := fmt.Errorf("%w: OSV lists the %s as malicious (%s)", ErrMalware, r, strings.Join(advisories, ", "))
	if r.version == "" {
		return fmt.Errorf("%w; if only some of its versions are, pin one that is not", err)
	}
	return err
}
