// Package e2e tests the built mcpherd binary with real processes, one file a topic.
package e2e
