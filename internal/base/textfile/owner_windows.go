package textfile

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do: a new file inherits its folder's access list.
func copyOwner(*os.File, fs.FileInfo) {}
