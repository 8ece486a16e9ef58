package manage

import "context"

// Drift returns what sync would change, and what would keep it from that.
func (m Manager) Drift(ctx context.Context) (changes []Change, problems []error) {
	found := &collector{}
	m.DryRun, m.Report = true, found
	if err := m.Sync(ctx); err != nil {
		found.Fail(err)
	}
	return found.changes, found.problems
}

type collector struct {
	changes  []Change
	problems []error
}

func (*collector) Say(string)         {}
func (*collector) Note(string)        {}
func (c *collector) Fail(err error)   { c.problems = append(c.problems, err) }
func (c *collector) Show(each Change) { c.changes = append(c.changes, each) }
