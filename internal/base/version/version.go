// Package version says which mcpherd this is.
package version

import "runtime/debug"

// stamped is set by the linker in a release build.
var stamped string

// String returns the release's version, or else the module's.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/mcpherd/mcpherd" && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "dev"
}
