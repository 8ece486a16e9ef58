package control

import (
	"fmt"
	"slices"
)

// A Feature is something that not every release of the host can do.
//
// An older host ignores the members of a [Request] that it does not know. So a new
// member that must not be ignored gets a Feature, which goes in features, and in
// [Request.Needs] whenever the member is set.
type Feature string

// FeatureFarewell is that the host refuses calls as not run once it is stopping,
// and ends a session with a [Farewell].
const FeatureFarewell Feature = "farewell"

// featureProfile is that the host holds a client to [Request.Profile].
const featureProfile Feature = "profiles"

var features = []Feature{FeatureFarewell, featureProfile}

// Has reports whether the host has a feature.
func (r Reply) Has(feature Feature) bool { return slices.Contains(r.Features, feature) }

// lacks returns an error if the host cannot do all that a request needs.
func (r Reply) lacks(needs []Feature) error {
	for _, need := range needs {
		if !r.Has(need) {
			return fmt.Errorf("the shared host is of an older mcpherd (%s), which lacks %q; %s", r.Host.Version, need, r.Host.howToUpgrade())
		}
	}
	return nil
}

func (h HostInfo) howToUpgrade() string {
	if h.OnDemand {
		return "it is upgraded once it is idle, or at once by `mcpherd stop`"
	}
	return "run `mcpherd stop`, or restart its service"
}
