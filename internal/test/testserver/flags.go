package testserver

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// options holds the flags, which the package comment explains.
type options struct {
	era, revision, name, journal, flagFile string

	exit, mb                      int
	startDelay, exitDelay         time.Duration
	startAfter                    string
	ignoreEOF, ignoreTerm, serial bool
	helpers                       []string

	faults                                                    map[string]string // by method
	banners, stderr                                           []string
	framing, encoding, ids                                    string
	stderrFlood                                               int
	noise, answerNotifications, answerCancelled, lateProgress bool

	tools, prompts, resources, templates []string
	readOnly                             []string
	generate, page                       int
	paging, outputSchema                 string
	malformed, roots                     bool
	rootsDelay                           time.Duration
}

func parseOptions(args []string) (*options, error) {
	o := &options{faults: map[string]string{}}
	flags := o.flagSet()
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if o.flagFile == "" {
		return o, nil
	}
	more, err := os.ReadFile(o.flagFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return o, flags.Parse(strings.FieldsFunc(string(more), func(r rune) bool { return r == '\n' || r == '\r' }))
}

func (o *options) flagSet() *flag.FlagSet {
	f := flag.NewFlagSet("testserver", flag.ContinueOnError)
	f.Usage = func() { fmt.Fprintln(f.Output(), "For the flags, run: go doc ./internal/test/testserver") }

	choice(f, &o.era, "era", "legacy", "modern", "both")
	f.StringVar(&o.revision, "revision", "", "")
	f.StringVar(&o.name, "name", "testserver", "")
	f.StringVar(&o.journal, "journal", "", "")
	f.StringVar(&o.flagFile, "flag-file", "", "")

	f.IntVar(&o.exit, "exit", -1, "")
	f.DurationVar(&o.startDelay, "start-delay", 0, "")
	f.StringVar(&o.startAfter, "start-after", "", "")
	f.DurationVar(&o.exitDelay, "exit-delay", 0, "")
	f.BoolVar(&o.ignoreEOF, "ignore-eof", false, "")
	f.BoolVar(&o.ignoreTerm, "ignore-term", false, "")
	f.IntVar(&o.mb, "mb", 0, "")
	f.BoolVar(&o.serial, "serial", false, "")
	repeated(f, &o.helpers, "helper")

	f.Func("on", "", o.addFault)
	repeated(f, &o.banners, "banner")
	f.BoolVar(&o.noise, "noise", false, "")
	choice(f, &o.framing, "framing", "lf", "crlf", "crcrlf", "content-length")
	choice(f, &o.encoding, "encoding", "utf8", "bom", "latin1", "utf16")
	repeated(f, &o.stderr, "stderr")
	f.IntVar(&o.stderrFlood, "stderr-flood", 0, "")
	choice(f, &o.ids, "ids", "same", "string", "float")
	f.BoolVar(&o.answerNotifications, "answer-notifications", false, "")
	f.BoolVar(&o.answerCancelled, "answer-cancelled", false, "")
	f.BoolVar(&o.lateProgress, "late-progress", false, "")

	commaList(f, &o.tools, "tools", stockToolNames()...)
	commaList(f, &o.readOnly, "read-only")
	f.StringVar(&o.outputSchema, "output-schema", "", "")
	f.IntVar(&o.generate, "generate", 0, "")
	f.BoolVar(&o.malformed, "malformed", false, "")
	commaList(f, &o.prompts, "prompts", "greet")
	commaList(f, &o.resources, "resources", "test://greeting")
	commaList(f, &o.templates, "templates", "test://items/{id}")
	f.IntVar(&o.page, "page", 0, "")
	choice(f, &o.paging, "paging", "honest", "endless", "loop", "empty")
	f.BoolVar(&o.roots, "roots", false, "")
	f.DurationVar(&o.rootsDelay, "roots-delay", 0, "")
	return f
}

func (o *options) addFault(value string) error {
	method, fault, _ := strings.Cut(value, "=")
	o.faults[method] = fault
	return oneOf(fault, "hang", "error", "junk", "bad-result", "exit", "mute", "deaf", "close-stdout")
}

// choice defines a flag whose default is the first of its choices.
func choice(f *flag.FlagSet, target *string, name string, choices ...string) {
	*target = choices[0]
	f.Func(name, "", func(value string) error {
		*target = value
		return oneOf(value, choices...)
	})
}

func oneOf(value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(choices, ", "))
	}
	return nil
}

func repeated(f *flag.FlagSet, target *[]string, name string) {
	f.Func(name, "", func(value string) error {
		*target = append(*target, value)
		return nil
	})
}

func commaList(f *flag.FlagSet, target *[]string, name string, defaults ...string) {
	*target = defaults
	f.Func(name, "", func(value string) error {
		*target = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		return nil
	})
}
