package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

// privateFolders are a server's own, as real paths.
type privateFolders struct {
	// home lasts over restarts. temp and handouts go with the start.
	home, temp, handouts string
}

func makePrivateFolders(server Server) (p privateFolders, err error) {
	name := state.FileName(server.Server) + "-" + state.Hash(identity(server.Command.Args)...)[:12]
	for folder, path := range map[*string]string{
		&p.home:     filepath.Join(server.StateDir, "sandboxes", name),
		&p.temp:     filepath.Join(server.RunDir, "tmp"),
		&p.handouts: filepath.Join(server.RunDir, "handouts"),
	} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return p, err
		}
		if *folder, err = filepath.EvalSymlinks(path); err != nil {
			return p, err
		}
	}
	return p, nil
}

// identity tells apart two servers of one name, which must not share a home. It is
// the program and what that is told to run: of a package, in whichever version.
func identity(argv []string) []string {
	if toolOf(argv[0]) == "" {
		operand := slices.IndexFunc(argv[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") && arg != "run" })
		if operand >= 0 && (isScript(argv[1+operand]) || !filepath.IsAbs(argv[1+operand])) {
			return []string{cmdline.Program(argv[0]), argv[1+operand]}
		}
		return argv[:1]
	}
	// A word after an unknown flag may be its value, so the next one counts too.
	words, afterFlag := []string{toolOf(argv[0])}, false
	for _, arg := range argv[1:] {
		switch {
		case slices.Contains(strings.Fields("-y --yes -q --quiet -- exec x dlx tool run"), arg):
		case strings.HasPrefix(arg, "-"):
			words, afterFlag = append(words, unversioned(arg)), !strings.Contains(arg, "=")
		case afterFlag:
			words, afterFlag = append(words, unversioned(arg)), false
		default:
			return append(words, unversioned(arg))
		}
	}
	return words
}

// version matches what follows a package's name.
var version = lazy.Regexp(`(\w)(?:@|==)[\w.^~*+-]+$`)

func unversioned(spec string) string { return version().ReplaceAllString(spec, "$1") }
