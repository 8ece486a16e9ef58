package control

import (
	"testing"
	"time"
)

func TestWhichBuildIsAnUpgrade(t *testing.T) {
	earlier := time.Unix(1000, 0)
	later := earlier.Add(time.Hour)
	old := Build{Version: "v1", Path: "/bin/mcpherd", Size: 10, Modified: earlier}
	for name, test := range map[string]struct {
		build Build
		want  bool
	}{
		"the same file":          {old, false},
		"replaced, same date":    {Build{"v2", old.Path, 10, earlier}, true},
		"rebuilt, same version":  {Build{"v1", old.Path, 10, later}, true},
		"rolled back":            {Build{"v0", old.Path, 9, earlier.Add(-time.Hour)}, true},
		"a later identical copy": {Build{"v1", "/opt/mcpherd", 10, later}, false},
		"a later other copy":     {Build{"v2", "/opt/mcpherd", 11, later}, true},
		"another copy, as old":   {Build{"v2", "/opt/mcpherd", 11, earlier}, false},
	} {
		if got := test.build.supersedes(old); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
		if test.build.Path != old.Path && test.want && old.supersedes(test.build) {
			t.Errorf("%s: the two would keep replacing each other's host", name)
		}
	}
}
