package stdio

import "os"

// holdUnwatched has nothing to do, as Windows hands no pipes over.
func holdUnwatched(*os.File) {}
