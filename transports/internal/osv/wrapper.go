package osv

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

var (
	assignment = lazy.Regexp(`^\w+=`)
	// token matches a word of a script, or what ends one of its commands.
	token    = lazy.Regexp(`(?:"[^"]*"|'[^']*'|[^\s;&|()"'])+|[;&|()\n]`)
	quoted   = lazy.Regexp(`"([^"]*)"|'([^']*)'`)
	cmdFlags = lazy.Regexp(`(?i)^/[ck]$`)
)

// unwrap returns the commands that a wrapper runs, or nothing for any other program.
func unwrap(argv []string) [][]string {
	if at := slices.IndexFunc(argv, func(arg string) bool { return !assignment().MatchString(arg) }); at > 0 {
		return [][]string{argv[at:]}
	}
	program, args := cmdline.Program(argv[0]), argv[1:]
	switch program {
	case "env":
		flags, command := cmdline.Valued(envFlags).Split(args)
		split := splitScript(strings.Join(flags.Values("-S", "--split-string"), " "))
		return [][]string{slices.Concat(append(split, command)...)}
	case "exec", "nohup", "call":
		return [][]string{args}
	case "sh", "bash", "dash", "zsh":
		if flags, script := cmdline.Valued("-o -O --rcfile").Split(args); len(flags.Values("-c")) > 0 && len(script) > 0 {
			return splitScript(script[0])
		}
	case "cmd":
		if at := slices.IndexFunc(args, cmdFlags().MatchString); at >= 0 {
			// The command may come as one argument, or as several.
			command := args[at+1:]
			if len(command) == 1 || slices.Contains(command, "&&") {
				return splitScript(strings.Join(command, " "))
			}
			return [][]string{command}
		}
	}
	if python().MatchString(program) {
		if at := slices.Index(args, "-m"); at >= 0 {
			return [][]string{args[at+1:]}
		}
	}
	return nil
}

// splitScript takes a shell's one-liner apart into commands. It expands nothing.
func splitScript(script string) [][]string {
	var commands [][]string
	var command []string
	for _, word := range token().FindAllString(script, -1) {
		if len(word) == 1 && strings.ContainsAny(word, ";&|()\n") {
			commands, command = append(commands, command), nil
		} else {
			command = append(command, quoted().ReplaceAllString(word, "$1$2"))
		}
	}
	return append(commands, command)
}
