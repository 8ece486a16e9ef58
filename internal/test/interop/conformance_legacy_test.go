//go:build interop

package interop

import "testing"

func TestConformanceLegacy(t *testing.T) {
	for _, protocol := range []string{"legacy", "auto"} {
		t.Run(protocol, func(t *testing.T) { newSuite(t, legacy, protocol).expect(t, 30, 30, nil) })
	}
}

func TestConformanceLegacyClientModernServer(t *testing.T) {
	const refused = "the fixture's tool sends a request of its own, which its SDK refuses to do in the modern revision"
	newSuite(t, legacy, "modern").expect(t, 26, 30, map[string]obstacle{
		"tools-call-sampling":          because(refused, "tools-call-sampling"),
		"tools-call-elicitation":       because(refused, "tools-call-elicitation"),
		"elicitation-sep1034-defaults": because(refused, "elicitation-sep1034-general"),
		"elicitation-sep1330-enums":    because(refused, "elicitation-sep1330-general"),
	})
}
