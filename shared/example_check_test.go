package shared_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

// poller is the part of a transport that describes and checks its settings.
type poller struct{}

func (poller) Schema() shared.Schema {
	return shared.Schema{Fields: []shared.Field{
		{Name: "pause", Type: shared.TypeDuration},
		{Name: "order", Type: shared.TypeChoice, Choices: []string{"oldest", "newest"}},
		{Name: "token", Type: shared.TypeString, Secret: true},
	}}
}

func (poller) CheckSettings(req shared.CheckRequest) []shared.Problem {
	var settings struct{ Pause time.Duration }
	if err := json.Unmarshal(req.Settings, &settings); err != nil {
		return []shared.Problem{{Message: err.Error()}}
	}
	if settings.Pause > time.Minute {
		return []shared.Problem{{Field: "pause", Message: fmt.Sprintf("%v is over a minute", settings.Pause)}}
	}
	return nil
}

// The host has refused pause = "banana" by itself. It asks the transport about pause = "90s".
func ExampleSettingsChecker() {
	var checker shared.SettingsChecker = poller{}
	fmt.Println(checker.CheckSettings(shared.CheckRequest{Settings: []byte(`{"pause": 90000000000}`)}))
	// Output: [{pause 1m30s is over a minute}]
}
