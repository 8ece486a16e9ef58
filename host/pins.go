package host

import (
	"encoding/json"

	"github.com/mcpherd/mcpherd/host/internal/pins"
)

// A ToolChange is a tool that is withheld, because its server is pinned.
type ToolChange struct {
	Tool string
	// Old is the definition that was last trusted; nil for a tool that is new.
	Old, New json.RawMessage
}

// PendingTools returns the changes that any host of options.StateDir has met in the
// server with this label, and that wait for [ApproveTools].
func PendingTools(label string, options Options) (changes []ToolChange, err error) {
	if options, err = options.withDefaults(); err != nil {
		return nil, err
	}
	pending, err := pins.Pending(options.StateDir, label)
	for _, change := range pending {
		changes = append(changes, ToolChange(change))
	}
	return changes, err
}

// ApproveTools trusts exactly these definitions. Hosts that run offer them from their
// next request on, and tell their clients within a second.
func ApproveTools(label string, changes []ToolChange, options Options) error {
	options, err := options.withDefaults()
	if err != nil {
		return err
	}
	var approved []pins.Change
	for _, change := range changes {
		approved = append(approved, pins.Change(change))
	}
	return pins.Approve(options.StateDir, label, approved)
}
