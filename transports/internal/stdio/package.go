package stdio

import (
	"context"
	"os/exec"

	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/internal/bypass"
	"github.com/mcpherd/mcpherd/transports/internal/osv"
	"github.com/mcpherd/mcpherd/transports/internal/sandbox"
)

// choosePackage takes a launcher out of cmd if it can, and checks what is to run.
func (s settings) choosePackage(ctx context.Context, cmd *exec.Cmd, req shared.ConnectRequest, box *sandbox.Box) (pkg *bypass.Package, err error) {
	checker, written := osv.Checker{Env: cmd.Env, StateDir: req.StateDir, Log: req.Log}, cmd.Args
	vet := func(ctx context.Context, r bypass.Release) error {
		switch {
		case !s.MalwareCheck:
			return nil
		case r.Version == "":
			return checker.Check(ctx, written)
		}
		return checker.CheckRelease(ctx, r.Registry, r.Name, r.Version)
	}
	options := bypass.Options{
		StateDir: req.StateDir, RunDir: req.RunDir, TempDir: req.RunDir,
		StopGrace: req.StopGrace, Log: req.Log, Vet: vet, Keep: s.KeepLauncher,
	}
	if box != nil {
		checker.Env, options.TempDir, options.Confine = box.UserEnv(), box.InstallerDir(), box.StartInstaller
	}
	if !s.KeepLauncher || box != nil {
		pkg, err = bypass.Apply(ctx, cmd, options)
		if err != nil {
			return nil, err
		}
	}
	return pkg, vet(ctx, pkg.Release())
}

// Package implements [shared.PackageReporter].
func (s *Server) Package() string {
	if release := s.pkg.Release(); release.Version != "" {
		return release.Name + "@" + release.Version
	}
	return ""
}
