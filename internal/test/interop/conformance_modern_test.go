//go:build interop

package interop

import "testing"

func TestConformanceModern(t *testing.T) {
	newSuite(t, modern, "modern").expect(t, 37, 37, nil)
}

// Under "auto", a stdio server that speaks both eras is spoken to in the legacy one.
func TestConformanceModernClientLegacyServer(t *testing.T) {
	const (
		unnamed   = "a legacy server's request has no key, so the one that the suite expects is lost"
		singly    = "a legacy server's requests come one by one, and the first is passed on at once"
		oneRound  = "in a legacy session, the fixture's SDK makes only one round of requests"
		handshake = "a shared legacy server is offered sampling and elicitation in the handshake, whatever a later call declares"
		abandoned = "an earlier scenario left its call open, so mcpherd cannot tell whose call the server's request is for"

		input = "input-required-result-"
	)
	obstacles := map[string]obstacle{
		"server-stateless": because(handshake, "sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"),

		input + "capability-check":        because(handshake, "sep-2322-respect-client-capabilities"),
		input + "basic-elicitation":       because(unnamed, "sep-2322-elicitation-incomplete"),
		input + "multiple-input-requests": because(singly, "sep-2322-multiple-inputs-incomplete"),
		input + "multi-round":             because(oneRound, "sep-2322-multi-round-r1"),

		input + "basic-list-roots":       because(abandoned, "sep-2322-list-roots-incomplete"),
		input + "basic-sampling":         because(abandoned, "sep-2322-sampling-incomplete"),
		input + "missing-input-response": because(abandoned, "sep-2322-missing-response-rerequests"),
		input + "non-tool-request":       because(abandoned, "sep-2322-non-tool-incomplete"),
		input + "request-state":          because(abandoned, "sep-2322-request-state-incomplete"),
		input + "result-type":            because(abandoned, "sep-2322-result-type-included"),
		input + "tampered-state":         because(abandoned, "sep-2322-reject-tampered-state"),
	}
	for _, protocol := range []string{"legacy", "auto"} {
		t.Run(protocol, func(t *testing.T) { newSuite(t, modern, protocol).expect(t, 25, 37, obstacles) })
	}

	s := newSuite(t, modern, "legacy")
	for scenario, o := range obstacles {
		if o.reason == abandoned {
			t.Run("alone/"+scenario, func(t *testing.T) {
				judge(t, scenario, s.run(t, "--scenario", scenario, "--spec-version", modern)[scenario], obstacle{})
			})
		}
	}
}
