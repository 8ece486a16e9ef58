// Package title sets a process's title as Node does, for programs that test
// whether such a process is still found.
package title

import (
	"os"
	"runtime"
	"strings"
	"unsafe"
)

// Set overwrites the arguments that the kernel gave this process with the title,
// and the rest of their room with NULs. [os.Args] keeps its values, but strings
// that were taken from it earlier do not. On Windows, Set does nothing.
func Set(title string) {
	if runtime.GOOS == "windows" {
		return
	}
	for i, arg := range os.Args {
		os.Args[i] = strings.Clone(arg)
		// The runtime's strings are the kernel's own bytes.
		room := unsafe.Slice(unsafe.StringData(arg), len(arg))
		clear(room)
		if i == 0 {
			copy(room, title)
		}
	}
}
