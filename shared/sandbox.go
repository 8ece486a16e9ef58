package shared

// A SandboxStatus describes the sandbox of a server's latest start.
type SandboxStatus struct {
	// Gaps are what it does not enforce on this machine.
	Gaps []string `json:"gaps,omitempty"`
	// Denials are the latest things that it refused, each with the line that would allow it.
	Denials []string `json:"denials,omitempty"`
}
