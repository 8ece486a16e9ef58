//go:build unix

package textfile

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(to *os.File, from fs.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = to.Chown(int(stat.Uid), int(stat.Gid)) // Only root may give a file away.
	}
}
