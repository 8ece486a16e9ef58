// Package wine holds the end-to-end tests for Windows. On Windows, run them
// with go test. On Linux, "make test-windows" runs them under Wine.
package wine
