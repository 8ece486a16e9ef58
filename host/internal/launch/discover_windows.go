package launch

const programSuffix = ".exe"

// checkWriters relies on the access list that the user's profile hands down.
func checkWriters(string) error { return nil }
