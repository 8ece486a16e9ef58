package printable

import (
	"fmt"
	"strings"
)

// OneOf lists names as "a", "b" or "c".
func OneOf[T ~string](names []T) string {
	var list strings.Builder
	for i, name := range names {
		switch {
		case i == 0:
		case i == len(names)-1:
			list.WriteString(" or ")
		default:
			list.WriteString(", ")
		}
		fmt.Fprintf(&list, "%q", name)
	}
	return list.String()
}
