//go:build unix

package main

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A Spec describes a container to make.
type Spec struct {
	Name            string
	Labels, Command []string
	AutoRemove      bool
}

// A Query selects containers.
type Query struct {
	All    bool
	Filter string
}

// An Order is about one container.
type Order struct {
	ID     string
	Signal syscall.Signal
	Force  bool
}

type container struct {
	Spec
	process *os.Process // nil unless it is running
}

// A Daemon owns the containers. Its exported methods are its API.
type Daemon struct {
	mu         sync.Mutex
	containers map[string]*container
}

func serve(dir string) error {
	d := &Daemon{containers: map[string]*container{}}
	attach, attachErr := net.Listen("unix", filepath.Join(dir, "attach"))
	api, apiErr := net.Listen("unix", filepath.Join(dir, "api"))
	if err := errors.Join(attachErr, apiErr, rpc.Register(d)); err != nil {
		return err
	}
	go rpc.Accept(api)
	go func() {
		for stream, err := attach.Accept(); err == nil; stream, err = attach.Accept() {
			go d.attach(stream)
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.containers {
		_ = c.signal(syscall.SIGKILL)
	}
	return nil
}

// attach runs a container on a stream, which begins with its id.
func (d *Daemon) attach(stream net.Conn) {
	defer stream.Close()
	id := make([]byte, 2*sha256.Size)
	_, _ = io.ReadFull(stream, id)
	socket, err := stream.(*net.UnixConn).File()
	if err != nil {
		return
	}
	defer socket.Close()

	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.containers[string(id)]
	if c == nil {
		return
	}
	cmd := exec.Command(c.Command[0], c.Command[1:]...)
	cmd.Stdin, cmd.Stdout = socket, socket
	if cmd.Start() != nil {
		return
	}
	c.process = cmd.Process
	d.mu.Unlock()
	_ = cmd.Wait()
	d.mu.Lock()
	c.process = nil
	if c.AutoRemove {
		delete(d.containers, string(id))
	}
}

// Create makes a container, without starting it.
func (d *Daemon) Create(spec Spec, id *string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.containers {
		if spec.Name != "" && c.Name == spec.Name {
			return fmt.Errorf("the name %q is already in use", spec.Name)
		}
	}
	*id = fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text())))
	d.containers[*id] = &container{Spec: spec}
	return nil
}

// List returns the ids of the selected containers.
func (d *Daemon) List(query Query, ids *[]string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	key, value, _ := strings.Cut(query.Filter, "=")
	for id, c := range d.containers {
		matches := key == "" || key == "id" && strings.HasPrefix(id, value) ||
			key == "name" && c.Name == value || key == "label" && slices.Contains(c.Labels, value)
		if matches && (query.All || c.process != nil) {
			*ids = append(*ids, id)
		}
	}
	return nil
}

// Signal signals a running container.
func (d *Daemon) Signal(order Order, _ *struct{}) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.containers[order.ID].signal(order.Signal)
}

// Remove removes a container; a running one only by force.
func (d *Daemon) Remove(order Order, _ *struct{}) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch c := d.containers[order.ID]; {
	case c == nil:
		return errors.New("no such container")
	case c.process != nil && !order.Force:
		return errors.New("the container is running")
	default:
		_ = c.signal(syscall.SIGKILL)
		delete(d.containers, order.ID)
		return nil
	}
}

func (c *container) signal(s syscall.Signal) error {
	if c == nil || c.process == nil {
		return errors.New("no such container is running")
	}
	return c.process.Signal(s)
}
