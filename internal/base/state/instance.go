package state

import (
	"fmt"
	"math/rand/v2"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

var instanceID = lazy.Regexp(`^(.+)@[0-9a-f]{6}$`)

// NewInstanceID names an instance of a server among those of all hosts. It holds
// the label, so that its log can be found once it is gone.
func NewInstanceID(label string) string { return fmt.Sprintf("%s@%06x", label, rand.N(1<<24)) }

// LabelOf returns the label in an instance's id. Any other text is returned as it is.
func LabelOf(id string) (label string, isID bool) {
	if match := instanceID().FindStringSubmatch(id); match != nil {
		return match[1], true
	}
	return id, false
}
