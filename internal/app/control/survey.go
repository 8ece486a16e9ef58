package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// privatePatience is short, since a client that is suspended takes its hosts with it.
const privatePatience = 3 * time.Second

// A Survey describes a place's shared host, and all private hosts of its state folder.
type Survey struct {
	// Running and Host are about the shared host.
	Running bool       `json:"running"`
	Host    HostInfo   `json:"host,omitzero"`
	Servers []Instance `json:"servers"`
	// Silent are the pids of the private hosts that did not answer.
	Silent []int `json:"silent,omitempty"`
}

// An Instance is a server of any host.
type Instance struct {
	host.ServerStatus
	// Private says that its host is one client's own.
	Private bool `json:"private,omitempty"`
	HostPID int  `json:"host_pid,omitempty"`
	// Variables are left for the caller to fill in.
	Variables []string `json:"variables,omitzero"`
	// Place is where its host is.
	Place Place `json:"-"`
}

// Survey asks all hosts at once. With an error from the shared one, it still has the others.
func (p Place) Survey(ctx context.Context) (Survey, error) {
	places := p.privateHosts()
	replies, errs := make([]Reply, len(places)), make([]error, len(places))
	impatient, cancel := context.WithTimeout(ctx, privatePatience)
	defer cancel()
	var asking sync.WaitGroup
	for i, place := range places {
		asking.Go(func() { replies[i], errs[i] = place.Ask(impatient, Request{Op: Status}) })
	}
	asking.Go(func() { p.forgetDeadHosts(impatient) })

	reply, err := p.Status(ctx)
	survey := Survey{Running: err == nil, Host: reply.Host, Servers: []Instance{}}
	for _, status := range reply.Status {
		survey.Servers = append(survey.Servers, Instance{ServerStatus: status, HostPID: reply.Host.Process.PID, Place: p})
	}
	asking.Wait()
	for i, place := range places {
		if errs[i] != nil && !errors.Is(errs[i], ErrNoHost) {
			survey.Silent = append(survey.Silent, place.pid())
		}
		for _, status := range replies[i].Status {
			survey.Servers = append(survey.Servers, Instance{ServerStatus: status, Private: true, HostPID: place.pid(), Place: place})
		}
	}
	slices.SortStableFunc(survey.Servers[len(reply.Status):], func(a, b Instance) int { return cmp.Compare(a.Label, b.Label) })
	if errors.Is(err, ErrNoHost) {
		err = nil
	}
	return survey, err
}

// HostOf returns the place of the private host that has the instance with this id,
// and for anything else p.
func (p Place) HostOf(ctx context.Context, id string) Place {
	if _, isID := state.LabelOf(id); isID {
		survey, _ := p.Survey(ctx) // The shared host's trouble shows when it is asked.
		if i := slices.IndexFunc(survey.Servers, func(s Instance) bool { return s.ID == id }); i >= 0 {
			return survey.Servers[i].Place
		}
	}
	return p
}

// Inspect is [host.Host.Inspect] for the place's host.
func (p Place) Inspect(ctx context.Context, client host.Client) (host.Inspection, error) {
	req := ConnectRequest(client)
	req.Op = Inspect
	reply, err := p.Ask(ctx, req)
	return reply.Inspection, err
}
