// Package registry stands in for npm's registry and for PyPI, on loopback.
package registry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// A Registry serves npm's protocol at its URL, and Python's simple index below /simple.
type Registry struct {
	*httptest.Server

	mu        sync.Mutex
	documents map[string][]byte
	// versions holds the manifests of each npm package.
	versions map[string]map[string]json.RawMessage
	stalling string
	// requests counts all, and stalled those that were left unanswered.
	requests, stalled int
}

// New starts an empty registry.
func New() *Registry {
	r := &Registry{documents: map[string][]byte{}, versions: map[string]map[string]json.RawMessage{}}
	r.Server = httptest.NewServer(http.HandlerFunc(r.serve))
	return r
}

func (r *Registry) serve(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	r.requests++
	document, found := r.documents[req.URL.Path]
	stalled := r.stalling != "" && strings.Contains(req.URL.Path, r.stalling)
	if stalled {
		r.stalled++
	}
	r.mu.Unlock()
	switch {
	case stalled:
		<-req.Context().Done()
	case !found:
		http.NotFound(w, req)
	default:
		// Content-Type comes from sniffing, which tells an index's HTML.
		w.Header().Set("Cache-Control", "max-age=0")
		if json.Valid(document) {
			w.Header().Set("Content-Type", "application/json")
		}
		_, _ = w.Write(document) // The client may have left.
	}
}

// Requests counts all that have come.
func (r *Registry) Requests() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

// Stalled counts the requests that [Registry.Stall] has caught.
func (r *Registry) Stalled() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stalled
}

// Stall leaves the requests unanswered whose paths have this text: "/" for all,
// and "" for none.
func (r *Registry) Stall(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalling = text
}

// Publish adds an npm package, less its node_modules, and tags it as the latest.
func (r *Registry) Publish(files fs.FS) error {
	text, err := fs.ReadFile(files, "package.json")
	if err != nil {
		return err
	}
	var id struct{ Name, Version string }
	var manifest map[string]json.RawMessage
	tarball, err := pack(files)
	if err = errors.Join(err, json.Unmarshal(text, &id), json.Unmarshal(text, &manifest)); err != nil {
		return err
	}
	path, digest := fmt.Sprintf("/%s/-/%s.tgz", id.Name, id.Version), sha512.Sum512(tarball)
	manifest["dist"] = fmt.Appendf(nil, `{"tarball":%q,"integrity":"sha512-%s"}`, r.URL+path, base64.StdEncoding.EncodeToString(digest[:]))

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.versions[id.Name] == nil {
		r.versions[id.Name] = map[string]json.RawMessage{}
	}
	if r.versions[id.Name][id.Version], err = json.Marshal(manifest); err != nil {
		return err
	}
	versions, err := json.Marshal(r.versions[id.Name])
	r.documents[path] = tarball
	r.documents["/"+id.Name] = fmt.Appendf(nil, `{"name":%q,"dist-tags":{"latest":%q},"versions":%s}`, id.Name, id.Version, versions)
	return err
}

func pack(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == "node_modules":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		data, err := fs.ReadFile(files, path)
		if err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "package/" + path, Mode: 0o755, Size: int64(len(data))})); err == nil {
			_, err = archive.Write(data)
		}
		return err
	})
	err = errors.Join(err, archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

// PublishWheel adds a Python package with a program of its name, which calls main in source.
func (r *Registry) PublishWheel(name, version, source string) error {
	module := strings.ReplaceAll(name, "-", "_")
	info := module + "-" + version + ".dist-info/"
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for path, text := range map[string]string{
		module + ".py":            source,
		info + "METADATA":         fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version),
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": fmt.Sprintf("[console_scripts]\n%s = %s:main\n", name, module),
		info + "RECORD":           "",
	} {
		file, err := archive.Create(path)
		if err != nil {
			return err
		}
		fmt.Fprint(file, text)
	}
	err := archive.Close()

	r.mu.Lock()
	defer r.mu.Unlock()
	file, index := module+"-"+version+"-py3-none-any.whl", "/simple/"+name+"/"
	r.documents["/"+file] = wheel.Bytes()
	r.documents[index] = fmt.Appendf(r.documents[index], "<a href=\"/%s\">%[1]s</a>\n", file)
	return err
}
