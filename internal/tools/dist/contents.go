package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const stampedSymbol = "github.com/mcpherd/mcpherd/internal/base/version.stamped"

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)(\.md|\.txt)?$`)

type target struct{ os, arch string }

// archive builds the target's archive, and returns its file name too.
func (t target) archive(version string, common []file) (name string, data []byte, err error) {
	binary, err := t.binary(version)
	if err != nil {
		return "", nil, err
	}
	licences, err := t.licences()
	if err != nil {
		return "", nil, err
	}
	extension, pack := ".tar.gz", packTar
	if t.os == "windows" {
		extension, pack = ".zip", packZip
		binary.name += ".exe"
	}
	folder := strings.Join([]string{"mcpherd", version, t.os, t.arch}, "_")
	data, err = pack(folder, slices.Concat([]file{binary}, common, licences))
	return folder + extension, data, err
}

func (t target) binary(version string) (file, error) {
	dir, err := os.MkdirTemp("", "mcpherd-dist")
	if err != nil {
		return file{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	built := filepath.Join(dir, "mcpherd")
	if _, err := t.goCommand("build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X "+stampedSymbol+"="+version, "-o", built, "./cmd/mcpherd"); err != nil {
		return file{}, err
	}
	data, err := os.ReadFile(built)
	return file{"mcpherd", 0o755, data}, err
}

// licences returns those of the modules in the binary, which must travel with it.
func (t target) licences() (files []file, err error) {
	listing, err := t.goCommand("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}", "./cmd/mcpherd")
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listing)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !licenceName.MatchString(e.Name()) })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		for _, entry := range entries {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file{path.Join("licenses", module, entry.Name()), 0o644, data})
		}
	}
	return files, nil
}

func (t target) goCommand(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch, "GOAMD64=v1", "GOARM64=v8.0")
	return output(cmd)
}

// manualFiles returns the manual, with all that it links to. In the examples'
// folders, "*.*" leaves out a built program and node_modules.
func manualFiles(root fs.FS) (files []file, err error) {
	for _, pattern := range []string{
		"LICENSE", "README.md", "config.hcl", "docs/*",
		"examples/*/*.*", "host/example*_test.go", "plugin/proto/transport.proto",
	} {
		names, _ := fs.Glob(root, pattern) // The patterns are well formed.
		if len(names) == 0 {
			return nil, fmt.Errorf("there is no %s: run this from the module's root", pattern)
		}
		for _, name := range names {
			data, err := fs.ReadFile(root, name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name, 0o644, data})
		}
	}
	return files, nil
}

// commonFiles returns what is the same in every archive.
func commonFiles(native string) ([]file, error) {
	files, err := manualFiles(os.DirFS("."))
	if err != nil {
		return nil, err
	}
	for _, script := range []struct{ shell, name string }{
		{"bash", "mcpherd.bash"}, {"fish", "mcpherd.fish"}, {"powershell", "mcpherd.ps1"}, {"zsh", "_mcpherd"},
	} {
		data, err := output(exec.Command(native, "completion", script.shell))
		if err != nil {
			return nil, err
		}
		files = append(files, file{"completions/" + script.name, 0o644, data})
	}
	return files, nil
}

func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	data, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w", cmd, err)
	}
	return data, nil
}
