package stdio

import "os/exec"

func adaptCommand(*exec.Cmd) error { return nil }
