//go:build interop

package interop

import "testing"

func TestConformanceModern(t *testing.T) {
	for _, protocol := range []string{"modern", "auto"} {
		t.Run(protocol, func(t *testing.T) { newSuite(t, modern, protocol).expect(t, 37, 37, nil) })
	}
}

func TestConformanceModernClientLegacyServer(t *testing.T) {
	const (
		unnamed   = "a legacy server's request has no key, so the one that the suite expects is lost"
		singly    = "a legacy server's requests come one by one, and the first is passed on at once"
		oneRound  = "in a legacy session, the fixture's SDK makes only one round of requests"
		handshake = "a shared legacy server is offered sampling and elicitation in the handshake, whatever a later call declares"

		input = "input-required-result-"
	)
	obstacles := map[string]obstacle{
		"server-stateless": because(handshake, "sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"),

		input + "capability-check":        {byChance: true}, // It depends on which of two requests the fixture sends first.
		input + "basic-elicitation":       because(unnamed, "sep-2322-elicitation-incomplete"),
		input + "multiple-input-requests": because(singly, "sep-2322-multiple-inputs-incomplete"),
		input + "multi-round":             because(oneRound, "sep-2322-multi-round-r2"),
	}
	newSuite(t, modern, "legacy").expect(t, 32, 37, obstacles)
}
