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
      rules:
        shared:
          files: ["**/shared/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        transports:
          files: ["**/transports/**", "!**/transports/builtin/**", "!$test"]
          deny:
            - pkg: github.com/mcpherd/mcpherd/host
              desc: the host imports downwards, never the reverse
            - pkg: github.com/mcpherd/mcpherd/plugin
              desc: a transport knows no RPC
        plugin:
          files: ["**/plugin/**", "!$test"]
          deny:
            - pkg: github.com/mcpherd/mcpherd/host
              desc: the host imports downwards, never the reverse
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
