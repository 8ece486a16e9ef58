version: "2"

run:
  build-tags: [cluster, compat, release, interop, wine]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - thelper
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      # cmd → app → host → configfile, pluginrpc → process, remote → wire → base → shared
      rules:
        shared:
          files: ["${config-path}/shared/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/mcpherd/mcpherd/internal/lines]
        lines:
          files: ["${config-path}/internal/lines/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/mcpherd/mcpherd/internal/lines]
        base:
          files: ["${config-path}/internal/base/**", "!$test"]
          list-mode: lax
          deny: &upwards
            - pkg: github.com/mcpherd/mcpherd/
              desc: a layer imports only those below it
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
        wire:
          files: ["${config-path}/internal/wire/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
        process:
          files: ["${config-path}/internal/process/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
            - github.com/mcpherd/mcpherd/internal/process
        remote:
          files: ["${config-path}/internal/remote/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
            - github.com/mcpherd/mcpherd/internal/remote
        configfile:
          files: ["${config-path}/internal/configfile/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
            - github.com/mcpherd/mcpherd/internal/process
            - github.com/mcpherd/mcpherd/internal/remote
            - github.com/mcpherd/mcpherd/internal/configfile
            - github.com/mcpherd/mcpherd/host/config
        pluginrpc:
          files: ["${config-path}/internal/pluginrpc/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
            - github.com/mcpherd/mcpherd/internal/process
            - github.com/mcpherd/mcpherd/internal/remote
            - github.com/mcpherd/mcpherd/internal/pluginrpc
        # Plain types, which configfile fills.
        config:
          files: ["${config-path}/host/config/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/host/config
        host:
          files: ["${config-path}/host/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
            - github.com/mcpherd/mcpherd/internal/process
            - github.com/mcpherd/mcpherd/internal/remote
            - github.com/mcpherd/mcpherd/internal/configfile
            - github.com/mcpherd/mcpherd/internal/pluginrpc
            - github.com/mcpherd/mcpherd/host
        plugin:
          files: ["${config-path}/plugin/**", "${config-path}/transports/builtin/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
            - github.com/mcpherd/mcpherd/internal/process
            - github.com/mcpherd/mcpherd/internal/remote
            - github.com/mcpherd/mcpherd/internal/pluginrpc
            - github.com/mcpherd/mcpherd/plugin
            - github.com/mcpherd/mcpherd/transports
        # A transport knows no RPC.
        transports:
          files: ["${config-path}/transports/**", "!${config-path}/transports/builtin/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/mcpherd/mcpherd/shared
            - github.com/mcpherd/mcpherd/internal/lines
            - github.com/mcpherd/mcpherd/internal/base
            - github.com/mcpherd/mcpherd/internal/wire
            - github.com/mcpherd/mcpherd/internal/process
            - github.com/mcpherd/mcpherd/internal/remote
            - github.com/mcpherd/mcpherd/transports
        app:
          files: ["!${config-path}/{cmd,internal/app,internal/test}/**", "!$test"]
          deny:
            - pkg: github.com/mcpherd/mcpherd/internal/app
              desc: it is what only the binary uses
        test:
          files: ["!${config-path}/internal/test/**", "!$test"]
          deny:
            - pkg: github.com/mcpherd/mcpherd/internal/test
              desc: it is for tests
        cobra:
          files: ["!${config-path}/internal/app/cli/**"]
          deny:
            - pkg: github.com/spf13/
              desc: only cli knows of flags and help
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    govet:
      enable: [nilness, unusedwrite]
    misspell:
      # MCP spells it so.
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test: {begin: false}
      benchmark: {begin: false}
      tb: {begin: false, name: false}
  exclusions:
    generated: strict
    paths: [internal/test/interop/node_modules]
    rules:
      # Lint runs for two systems, and a directive may be needed on only one.
      - linters: [nolintlint]
        source: '//nolint:unused // Only '
      # Where the outcome of a Close matters, as after writing a file, it is not deferred.
      - linters: [errcheck]
        source: '^\s*defer (.*\.Close\(\)|unix\.Close\(\w+\)|windows\.CloseHandle\(\w+\))$'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mcpherd/mcpherd]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
