//go:build wine

package wine

import (
	"os"
	"testing"
	_ "unsafe" // for linkname
)

//go:linkname deleteTheOldWay internal/syscall/windows.TestDeleteatFallback
var deleteTheOldWay bool

// Wine 8 lacks the call that os.RemoveAll tries first, and says so with a status
// that Go does not expect.
func TestMain(m *testing.M) {
	deleteTheOldWay = true
	os.Exit(m.Run())
}
