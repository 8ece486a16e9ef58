//go:build unix

package launch

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

const programSuffix = ""

// checkWriters fails if anyone but this user and root may write to path.
func checkWriters(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	stat, mode := info.Sys().(*syscall.Stat_t), info.Mode().Perm()
	switch {
	case stat.Uid != 0 && int(stat.Uid) != os.Geteuid():
		return fmt.Errorf("%s belongs to another user (uid %d); make it yours or root's", path, stat.Uid)
	case mode&0o002 != 0, mode&0o020 != 0 && !isPrivateGroup(int(stat.Gid)):
		return fmt.Errorf("others can write to %s; run chmod go-w on it", path)
	}
	return nil
}

// isPrivateGroup recognises the group of one that many systems give each user,
// along with a umask that lets it write to every new file.
func isPrivateGroup(gid int) bool {
	self, err := user.Current()
	if err != nil || self.Gid != strconv.Itoa(gid) {
		return false
	}
	group, err := user.LookupGroupId(self.Gid)
	return err == nil && group.Name == self.Username
}
