package backend

// OweNotice notes a restart that the member's model has yet to hear of. The first
// result after it may be of a kind that no model reads.
func (m *Member) OweNotice(reason string) { m.untold.Store(&reason) }

// OwesNotice reports whether there is such a restart.
func (m *Member) OwesNotice() bool { return m.untold.Load() != nil }

// TakeNotice returns its reason, once.
func (m *Member) TakeNotice() (reason string, owed bool) {
	if untold := m.untold.Swap(nil); untold != nil {
		return *untold, true
	}
	return "", false
}
