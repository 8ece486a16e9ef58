// Package compat holds mcpherd to what has been released. Its testdata is what
// the released binary accepted, printed and stored, and is never edited to make
// a test pass. docs/compatibility.md says how to record a new release.
//
// The tests under the build tag "compat" run programs that `make compat` builds
// from the released commit.
package compat
