package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/login"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// listLogins prints all that it can, even if some file cannot be read.
func (a *app) listLogins(ctx context.Context, stateDir string, asJSON bool) error {
	entries, unread := login.List(stateDir, a.serversIfAny(ctx))
	switch {
	case asJSON:
		return cmp.Or(printJSON(a, map[string][]login.Entry{"logins": entries}), unread)
	case len(entries) == 0 && unread == nil:
		fmt.Fprintln(a.stdout, "There are no logins.")
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tURL\tACCOUNT\tSTATE\tEXPIRY")
	for _, e := range entries {
		cells := []string{strings.Join(e.Servers, ","), e.URL, e.Account, string(e.State), expiryOf(e)}
		for i, cell := range cells {
			cells[i] = cmp.Or(printable.Line(cell, 200), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	for _, e := range entries {
		if e.Refusal != "" {
			fmt.Fprintf(table, "\n%s, last refresh:\n  %s\n", printable.Text(e.Name()), printable.Text(e.Refusal))
		}
	}
	return cmp.Or(table.Flush(), unread)
}

func expiryOf(e login.Entry) string {
	switch left := time.Until(e.Expiry); {
	case e.Expiry.IsZero():
		return ""
	case left < 0:
		return roughly(-left) + " ago"
	case e.Renews:
		return "in " + roughly(left) + ", then renewed"
	default:
		return "in " + roughly(left)
	}
}
