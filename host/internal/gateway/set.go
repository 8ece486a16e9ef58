package gateway

// A set is a slice whose members know their places, which makes it much cheaper
// than a map. A member is in one set at a time.
type set[T member] []T

type member interface {
	comparable
	index() *int
}

// A place is embedded in a member, and guarded as its set is.
type place struct{ at int }

func (p *place) index() *int { return &p.at }

func (s *set[T]) add(m T) {
	*m.index() = len(*s)
	*s = append(*s, m)
}

// remove does nothing if m is not in the set.
func (s *set[T]) remove(m T) {
	all, at, last := *s, *m.index(), len(*s)-1
	if at > last || all[at] != m {
		return
	}
	all[at] = all[last]
	*all[at].index() = at
	clear(all[last:])
	*s = all[:last]
}
