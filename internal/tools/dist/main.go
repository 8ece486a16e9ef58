// Dist builds the release archives and their checksums. "make dist" runs it from
// the module's root. The same source, version and Go release give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

var (
	// A version goes into file names and the linker's flags.
	validVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]{0,99}$`)
	validTarget  = regexp.MustCompile(`^(linux|darwin|windows)-(amd64|arm64)$`)
)

func main() {
	version := flag.String("version", "", "the release's version")
	out := flag.String("out", "dist", "the `folder` to write to")
	native := flag.String("native", "bin/mcpherd", "an mcpherd that runs here, to write the completions")
	flag.Parse()
	if err := run(*version, *out, *native, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(version, out, native string, names []string) error {
	if !validVersion.MatchString(version) {
		return fmt.Errorf("the version %q must be 1 to 100 letters, digits and .+_- such as v1.2.3", version)
	}
	targets, err := parseTargets(names)
	if err != nil {
		return err
	}
	common, err := commonFiles(native)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, t := range targets {
		name, archive, err := t.archive(version, common)
		if err != nil {
			return fmt.Errorf("%s-%s: %w", t.os, t.arch, err)
		}
		if err := write(filepath.Join(out, name), archive); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return write(filepath.Join(out, "mcpherd_"+version+"_checksums.txt"), checksums.Bytes())
}

func parseTargets(names []string) (targets []target, err error) {
	if len(names) == 0 {
		return nil, errors.New("name at least one target, such as linux-amd64")
	}
	for _, name := range names {
		parts := validTarget.FindStringSubmatch(name)
		if parts == nil {
			return nil, fmt.Errorf("the target %q is not linux, darwin or windows, followed by -amd64 or -arm64", name)
		}
		targets = append(targets, target{os: parts[1], arch: parts[2]})
	}
	return targets, nil
}

func write(path string, data []byte) error {
	fmt.Println(path)
	return os.WriteFile(path, data, 0o644)
}
