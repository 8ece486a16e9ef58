// Package cluster runs the job in examples/nomad on a real Nomad agent. The
// test is for Linux, behind the build tag "cluster"; "make cluster" installs
// Nomad and runs it.
package cluster
