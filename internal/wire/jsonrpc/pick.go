package jsonrpc

import (
	"bytes"
	"math/bits"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Unambiguous fails if the object has one of the names twice or in another
// case. Parsers disagree about those, so a server could act on another tool or
// id than the one that we checked.
func Unambiguous(object rawjson.Value, names ...string) error { return Pick(object, nil, names...) }

// Pick is [Unambiguous] that also stores, in the same pass, the values of as many
// of the names as found has room for.
func Pick(object rawjson.Value, found []rawjson.Value, names ...string) error {
	p := picker{names: names, found: found}
	for name, value := range object.Members() {
		p.take(name, value)
	}
	return p.err()
}

// A picker looks for up to 64 names among the members of an object.
type picker struct {
	names []string
	found []rawjson.Value
	// These have a bit for each name. An ambiguous one came twice, or in another case.
	seen, ambiguous uint64
}

func (p *picker) take(quoted, value rawjson.Value) {
	member := quoted.Unquoted()
	for i, name := range p.names {
		if string(member) == name && p.seen&(1<<i) == 0 {
			p.seen |= 1 << i
			if i < len(p.found) {
				p.found[i] = value
			}
			return
		}
	}
	for i, name := range p.names {
		if bytes.EqualFold(member, []byte(name)) {
			p.ambiguous |= 1 << i
		}
	}
}

func (p *picker) err() error {
	if p.ambiguous == 0 {
		return nil
	}
	name := p.names[bits.TrailingZeros64(p.ambiguous)]
	return Errorf(CodeInvalidRequest, "member %q must appear once, spelled so", name)
}
