package gateway

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASetHoldsWhatWasAddedAndNotRemoved(t *testing.T) {
	var all [8]binding
	var s set[*binding]
	in, random := map[*binding]bool{}, rand.New(rand.NewPCG(1, 1))
	for step := range 1000 {
		// Some removals are of members that have gone already, whose places others have taken.
		if b := &all[random.IntN(len(all))]; !in[b] && random.IntN(3) > 0 {
			s.add(b)
			in[b] = true
		} else {
			s.remove(b)
			delete(in, b)
		}
		if len(s) != len(in) || slices.ContainsFunc(s, func(b *binding) bool { return !in[b] }) {
			t.Fatalf("step %d: the set has %d members, and should have these %d", step, len(s), len(in))
		}
	}
}
