package tripwire

import (
	"slices"
	"sync"
)

// A Keeper holds a plugin's copies of the wires, until the plugin exits.
type Keeper struct {
	mu    sync.Mutex
	wires []Wire
}

// Keep takes a wire, and frees those that the host has disarmed since the last.
func (k *Keeper) Keep(wire Wire) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.wires = append(k.wires, wire)
	k.drop(func(w Wire) bool { return !w.isArmed() })
}

// Cleared says that the plugin has cleared its tree. A single process that still
// runs was spared, so its wire is disarmed. Those of groups stay.
func (k *Keeper) Cleared() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.drop(Wire.isForOneProcess)
}

func (k *Keeper) drop(unwanted func(Wire) bool) {
	k.wires = slices.DeleteFunc(k.wires, func(w Wire) bool {
		drop := unwanted(w)
		if drop {
			w.disarm()
		}
		return drop
	})
}
