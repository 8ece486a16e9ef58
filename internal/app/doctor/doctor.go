// Package doctor examines a configuration, the machine and each server, and says
// what to do about whatever it finds. It ends no process that it did not start.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/internal/base/version"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
)

// A Verdict says how a finding weighs.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failure Verdict = "error"
)

// A Finding is the outcome of one check. Any but a good one has a remedy.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Subject string  `json:"subject"`
	Text    string  `json:"text"`
	Remedy  string  `json:"remedy,omitempty"`
}

// Examine makes every check, as seen from client's directory and environment.
func Examine(ctx context.Context, configPath string, client host.Client) []Finding {
	cfg, findings := checkConfig(configPath)
	place, err := control.Locate(configPath)
	if err != nil {
		return append(findings, Finding{Failure, "state folder", err.Error(), "Set MCPHERD_STATE_DIR to a folder that you own."})
	}
	running, hostFindings := checkSharedHost(ctx, place)
	findings = append(findings, checkContainment(ctx)...)
	findings = append(findings, checkLedger(ctx, place.StateDir))
	findings = append(findings, hostFindings...)
	store := secrets.New(place.StateDir)
	findings = append(findings, checkSecrets(ctx, store)...)
	if cfg != nil {
		manager := manage.Manager{ConfigPath: configPath, Dir: client.Dir}
		findings = append(findings, checkClients(ctx, manager)...)
		findings = append(findings, serverCheck{cfg, client, manager.AsInstalled(), store}.checkServers(ctx, running)...)
	}
	return append(findings, checkOrphans()...)
}

func checkConfig(path string) (*config.Config, []Finding) {
	const subject = "configuration"
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, []Finding{{Warning, subject, path + " does not exist", "`mcpherd run` needs none. For the shared host, make one with `mcpherd install --all` or `mcpherd add`."}}
	}
	cfg, diagnostics := host.LoadConfig(path, host.Options{})
	var findings []Finding
	for _, d := range diagnostics {
		f := Finding{Warning, subject, d.Summary, d.Detail}
		if d.Severity == hcl.DiagError {
			f.Verdict = Failure
		}
		if d.Subject != nil {
			f.Text = fmt.Sprintf("%s:%d: %s", path, d.Subject.Start.Line, d.Summary)
		}
		findings = append(findings, f)
	}
	if len(findings) == 0 {
		findings = append(findings, Finding{Verdict: OK, Subject: subject, Text: path + " is valid"})
	}
	return cfg, findings
}

func checkLedger(ctx context.Context, stateDir string) Finding {
	const subject = "ledger"
	book, err := ledger.Open(stateDir)
	if err != nil {
		return Finding{Failure, subject, err.Error(), "Set MCPHERD_STATE_DIR to a folder that you own."}
	}
	var servers []string
	for _, f := range book.Reap(ctx, true) {
		servers = append(servers, f.Server)
	}
	if len(servers) > 0 {
		return Finding{Warning, subject, "a dead host left something of " + strings.Join(servers, ", "), "Run `mcpherd reap`."}
	}
	return Finding{Verdict: OK, Subject: subject, Text: "no dead host has left anything behind"}
}

// checkSharedHost also returns, by label, the instances that it has running.
func checkSharedHost(ctx context.Context, place control.Place) (running map[string][]host.ServerStatus, findings []Finding) {
	const subject = "shared host"
	reply, err := place.Ask(ctx, control.Request{Op: control.Status})
	info := reply.Host
	switch {
	case errors.Is(err, control.ErrNoHost):
		return nil, []Finding{{Verdict: OK, Subject: subject, Text: "none is running; `mcpherd connect` starts one"}}
	case err != nil:
		return nil, []Finding{{Failure, subject, err.Error(), "See `mcpherd logs`. If it is stuck, end its process; clients will start another."}}
	case info.Version != version.String():
		findings = append(findings, Finding{Warning, subject, fmt.Sprintf("it is version %s, and this is %s", info.Version, version.String()),
			"Run `mcpherd stop`, or restart its service."})
	case info.ConfigError != "":
		findings = append(findings, Finding{Warning, subject, "it is running on an earlier configuration", "Mend the file; it is read again when saved."})
	default:
		findings = append(findings, Finding{Verdict: OK, Subject: subject, Text: fmt.Sprintf("running as process %d", info.Process.PID)})
	}
	running = map[string][]host.ServerStatus{}
	for _, status := range reply.Status {
		if status.State == host.StateReady {
			running[status.Label] = append(running[status.Label], status)
		}
	}
	return running, findings
}
