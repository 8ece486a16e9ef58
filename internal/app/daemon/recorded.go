package daemon

import (
	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/record"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/shared"
)

// NewRecordedHost is [NewHost] for one that serves the user's calls. The recorder is
// to be closed after the host.
func NewRecordedHost(cfg *config.Config, options host.Options) (*host.Host, *record.Recorder, error) {
	dir, err := state.DefaultDir()
	if err != nil {
		return nil, nil, err
	}
	recorder, other := record.New(dir, options.Logger), options.Observer
	recorder.Enable(!cfg.Record.Disabled)
	if options.Observer = recorder.Observe; other != nil {
		options.Observer = func(e shared.Event) { recorder.Observe(e); other(e) }
	}
	h, err := NewHost(cfg, options)
	if err != nil {
		return nil, nil, err
	}
	recorder.Watch(h)
	return h, recorder, nil
}
