// Package interop tests the mcpherd binary against the official conformance
// suite and third-party MCP clients and servers, at the versions in package.json.
// The tests are behind the build tag "interop"; "make interop" installs what they
// need and runs them. If something is missing they are skipped, or fail when CI
// is set.
package interop
