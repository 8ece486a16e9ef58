package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualShowsThisProgramWhole(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	for _, file := range []string{"main.go", "main_test.go"} {
		if !strings.Contains(read("../../docs/transports.md"), "```go\n"+read(file)+"```") {
			t.Errorf("docs/transports.md does not show %s as it is", file)
		}
	}
}
