// Package cmdline reads other programs' command lines, as far as is needed to
// tell what they will run.
package cmdline

import (
	"slices"
	"strings"
)

// Program returns the bare name of a command, written for any OS: "npx" for
// both /usr/bin/npx and C:\nodejs\NPX.cmd.
func Program(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// A Flag is one option. Its name has the dashes.
type Flag struct{ Name, Value string }

// Flags are options in the order given.
type Flags []Flag

// Values returns what was given for any of the names.
func (flags Flags) Values(names ...string) []string {
	var values []string
	for _, flag := range flags {
		if slices.Contains(names, flag.Name) {
			values = append(values, flag.Value)
		}
	}
	return values
}

// A Syntax reports whether a flag takes a value.
type Syntax func(name string) bool

// Valued is the syntax in which only the listed flags take a value.
func Valued(list string) Syntax {
	names := strings.Fields(list)
	return func(name string) bool { return slices.Contains(names, name) }
}

// Switches is the syntax in which all but the listed flags take a value.
func Switches(list string) Syntax {
	listed := Valued(list)
	return func(name string) bool { return !listed(name) }
}

// Split reads the flags that precede the first operand or "--". It knows the
// forms --name value, --name=value, -n value, -n=value, -nvalue and -abc.
func (takesValue Syntax) Split(args []string) (flags Flags, rest []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			break
		}
		read, complete := takesValue.read(arg)
		if !complete && len(args) > 0 && !strings.HasPrefix(args[0], "--") {
			read[len(read)-1].Value, args = args[0], args[1:]
		}
		flags = append(flags, read...)
	}
	return flags, args
}

// read takes one argument apart. Unless complete, its last flag awaits a value.
func (takesValue Syntax) read(arg string) (flags Flags, complete bool) {
	if strings.HasPrefix(arg, "--") {
		name, value, attached := strings.Cut(arg, "=")
		return Flags{{name, value}}, attached || !takesValue(name)
	}
	for i := 1; i < len(arg); i++ {
		name, tail := "-"+arg[i:i+1], arg[i+1:]
		if value, attached := strings.CutPrefix(tail, "="); attached || takesValue(name) {
			return append(flags, Flag{name, value}), tail != ""
		}
		flags = append(flags, Flag{Name: name})
	}
	return flags, true
}
