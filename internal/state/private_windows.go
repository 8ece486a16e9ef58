package state

// makePrivate relies on the access list that the user's profile hands down.
func makePrivate(string) error { return nil }
