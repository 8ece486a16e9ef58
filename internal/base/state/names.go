package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// Hash returns a short digest of the parts, fit for a file name.
func Hash(parts ...string) string {
	digest := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9_-]+`)

// FileName returns a name that is safe on any system, and is the label's alone.
func FileName(label string) string {
	name := unsafeInName().ReplaceAllString(label, "_")
	if name != label || len(name) > 64 {
		name = name[:min(len(name), 64)] + "-" + Hash(label)[:8]
	}
	return name
}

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
