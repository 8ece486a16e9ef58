package serverblock

import "github.com/mcpherd/mcpherd/internal/app/clients/dialect"

func (b *Block) sandbox(s *dialect.Sandbox) {
	b.add("")
	b.open("sandbox")
	b.paths("read", s.Read)
	b.paths("write", s.Write)
	if len(s.Network) > 0 {
		b.quotedList("network", s.Network)
	}
	if s.AcceptLandlockOnly {
		b.set("accept_landlock_only", "true")
	}
	b.end()
	for _, omitted := range s.Omitted {
		b.notef("not carried over: %s", omitted)
	}
}

// paths takes a relative one to start from the project, or else from the workspace.
func (b *Block) paths(key string, texts []dialect.Text) {
	var items []string
	for _, text := range texts {
		path := within(b.entry.Project, b.resolve(text))
		if isRelative(path) {
			path = append([]dialect.Part{{Kind: dialect.Workspace}, {Value: "/"}}, path...)
		}
		items = append(items, expression(path))
	}
	if len(items) > 0 {
		b.list(key, items)
	}
}
