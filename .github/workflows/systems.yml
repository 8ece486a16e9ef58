# What .ci/run can only simulate: real macOS, real Windows and a real Docker engine.
name: systems

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, cgo ${{ matrix.cgo }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # Releases are built without cgo. On a Mac, go install turns it on.
        include:
          - {os: macos-latest, cgo: 0}
          - {os: macos-latest, cgo: 1}
          - {os: windows-latest, cgo: 0}
          - {os: ubuntu-latest, cgo: 0}
    env:
      CGO_ENABLED: ${{ matrix.cgo }}
    steps:
      - name: Keep line endings as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Try each guarantee
        run: go run ./cmd/mcpherd doctor
      - name: Test
        if: ${{ !cancelled() }}
        run: go test -parallel 6 -timeout 30m ./...
      - name: Test with Docker
        if: ${{ !cancelled() && runner.os == 'Linux' }}
        run: make test-docker
      - name: Inject faults
        if: ${{ !cancelled() && runner.os == 'Linux' }}
        run: make chaos FAULTS=1000
