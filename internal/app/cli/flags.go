package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/base/duration"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

func durationFlag(cmd *cobra.Command, into *time.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = duration.Parse(text)
		return err
	})
}

// timeoutFlag refuses 0, as the file does: the host would take it for the default.
func timeoutFlag(cmd *cobra.Command, into *time.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = configfile.ParseTimeout(text)
		return err
	})
}

// sinceFlag takes a duration back from now, a local date and time, or RFC 3339.
func sinceFlag(cmd *cobra.Command, into *time.Time, usage string) {
	cmd.Flags().Func("since", usage+": 90m, 7d, 2026-01-31 or 2026-01-31 14:00", func(text string) error {
		for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
			if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
				*into = t
				return nil
			}
		}
		ago, err := duration.Parse(text)
		if *into = time.Now().Add(-ago); err != nil {
			return errors.New("write a duration such as 90m or 7d, or a time such as 2026-01-31 14:00")
		}
		return nil
	})
}

func sizeFlag(cmd *cobra.Command, into *uint64, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = configfile.ParseSize(text)
		return err
	})
}

func choiceFlag[T ~string](cmd *cobra.Command, into *T, name, usage string, choices ...string) {
	cmd.Flags().Func(name, fmt.Sprintf("%s: %s (default %s)", usage, strings.Join(choices, ", "), choices[0]), func(text string) error {
		*into = T(text)
		if !slices.Contains(choices, text) {
			return fmt.Errorf("it must be one of %s", strings.Join(choices, ", "))
		}
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

func firstOf(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
