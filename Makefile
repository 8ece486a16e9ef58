# build, test, demo and dist need only Go. The other targets install pinned tools
# into .tools with micromamba, and interop also needs chromium and python3 on PATH. test-windows
# needs Wine and the mingw-w64 C compiler, cluster and bench need Linux's user
# namespaces and iproute2, test-docker needs a Docker engine, and compat needs the released commit in the clone.

ACTIONLINT_VERSION         := 1.7.12
APIDIFF_VERSION            := v0.0.0-20261211212107-2c960c75c82f
BUBBLEWRAP_VERSION         := 0.11.1
BUF_VERSION                := 1.66.0
GOLANGCI_LINT_VERSION      := 2.12.2
NODE_VERSION               := 22.22.3
NOMAD_VERSION              := 1.6.3
PNPM_VERSION               := 10.33.0
RIPGREP_VERSION            := 15.2.0
SOCAT_VERSION              := 1.8.1.3
UV_VERSION                 := 0.12.21
PROTOC_GEN_GO_VERSION      := v1.36.12
PROTOC_GEN_GO_GRPC_VERSION := v1.6.2

# Each tool's folder is named after its version, so a new pin installs afresh.
ACTIONLINT         := .tools/conda/actionlint-$(ACTIONLINT_VERSION)
APIDIFF            := .tools/go/apidiff-$(APIDIFF_VERSION)
BUF                := .tools/conda/buf-$(BUF_VERSION)
GOLANGCI_LINT      := .tools/conda/golangci-lint-$(GOLANGCI_LINT_VERSION)
NODE               := .tools/conda/nodejs-$(NODE_VERSION)
NOMAD              := .tools/conda/nomad-$(NOMAD_VERSION)
PNPM               := .tools/conda/pnpm-$(PNPM_VERSION)
UV                 := .tools/conda/uv-$(UV_VERSION)
PROTOC_GEN_GO      := .tools/go/protoc-gen-go-$(PROTOC_GEN_GO_VERSION)
PROTOC_GEN_GO_GRPC := .tools/go/protoc-gen-go-grpc-$(PROTOC_GEN_GO_GRPC_VERSION)
GENERATORS         := $(BUF)/installed $(PROTOC_GEN_GO)/protoc-gen-go $(PROTOC_GEN_GO_GRPC)/protoc-gen-go-grpc
# What sandbox-runtime needs, in the benchmark.
SRT_TOOLS          := $(addprefix .tools/conda/,bubblewrap-$(BUBBLEWRAP_VERSION) ripgrep-$(RIPGREP_VERSION) socat-$(SOCAT_VERSION))

GENERATE  := PATH="$(CURDIR)/$(PROTOC_GEN_GO):$(CURDIR)/$(PROTOC_GEN_GO_GRPC):$$PATH" $(BUF)/bin/buf generate plugin/proto --template plugin/proto/buf.gen.yaml
WITH_NODE := PATH="$(CURDIR)/$(NODE)/bin:$$PATH"

# The race detector needs cgo, which Go turns off when it finds no C compiler. What the tests
# themselves build does not.
RACE    = $(filter 1,$(shell env -u CGO_ENABLED go env CGO_ENABLED))
GO_TEST = $(if $(RACE),CGO_ENABLED=1 go test -race -exec 'env CGO_ENABLED=0',go test)

# What was released with this commit must keep working.
RELEASE  := b729f966bbf055022030c6acb2cfdc6f8a185267
RELEASED := .tools/released/$(RELEASE)
PUBLIC   := host host/config plugin plugin/plugintest shared $(addprefix transports/,builtin http stdiodirect stdiowatchdog)

FAULTS ?= 10000
SEED   ?= 1

GATEWAYS := internal/test/bench/gateways
SERVERS  := internal/test/bench/servers
SRT      := internal/test/bench/sandboxes
INTEROP  := internal/test/interop
TWIN     := internal/test/twin

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
TARGETS ?= $(foreach os,linux darwin windows,$(os)-amd64 $(os)-arm64)
DIST    ?= dist

# The build tags of tests that need more than Go.
TAGS := cluster,compat,docker,interop,release

# Every build has the flags of a release, so that Go compiles each package once for a system.
export CGO_ENABLED := 0
export GOFLAGS     := $(shell go env GOFLAGS) -trimpath

# Runs a command in this module and in each example that is a module of its own.
MODULES        := . $(dir $(wildcard examples/*/go.mod))
in_each_module  = status=0; for module in $(MODULES); do (cd $$module && $(1)) || status=1; done; exit $$status

.PHONY: build dist test test-darwin test-docker test-windows test-release compat compat-api compat-protocol compat-programs cluster chaos bench demo lint vet cross generate check-generated interop tools clean
.DELETE_ON_ERROR:
.SECONDARY:

build:
	go build -o bin/mcpherd ./cmd/mcpherd

dist: build
	go run ./internal/tools/dist -version '$(VERSION)' -out '$(DIST)' $(TARGETS)

# Most tests wait on real processes, so more can run at once than there are cores.
# MCPHERD_TEST_RACE=1 builds the binary under test with the race detector too.
test: export GORACE := atexit_sleep_ms=0
test: build
	$(call in_each_module,$(GO_TEST) -vet=off -parallel 6 -timeout 15m ./...)

# The code for macOS, over an imitation of its kernel on Linux.
DARWIN_TESTS := NineWays|Helper.*Ended|Reap|ClearedUp|HostsDeath|ClientsDeath|AbandonedTree|Spared|MaxMemory|HidesProcesses|DoctorGives
test-darwin:
	GOFLAGS="$(GOFLAGS) -tags=fakexnu" go test -parallel 12 -run '$(DARWIN_TESTS)' ./internal/test/e2e

test-docker:
	go test -tags docker -count=1 -run RealDocker ./internal/test/e2e

test-windows:
	internal/test/wine/wine.sh

test-release: $(NODE)/installed $(INTEROP)/node_modules/.package-lock.json
	$(WITH_NODE) go test -tags release -count=1 ./internal/tools/dist

compat: compat-api compat-protocol compat-programs

# apidiff succeeds whatever it finds, so its output is the verdict.
compat-api: $(APIDIFF)/apidiff $(RELEASED)/source/go.mod
	@status=0; for package in $(PUBLIC); do \
		changes=$$( (cd $(RELEASED)/source && "$(CURDIR)/$<" -w ../api ./$$package) 2>&1 && \
			$< -incompatible $(RELEASED)/api ./$$package 2>&1) && test -z "$$changes" || \
			{ printf '%s is incompatible with the release:\n%s\n' $$package "$$changes" >&2; status=1; }; \
	done; exit $$status

compat-protocol: $(BUF)/installed $(RELEASED)/source/go.mod
	$(BUF)/bin/buf breaking plugin/proto --against $(RELEASED)/source

# The packages are named as they were in the release.
compat-programs: $(RELEASED)/source/go.mod
	go build -C $(RELEASED)/source -buildvcs=false -o ../bin/ ./cmd/mcpherd ./internal/e2e/testdata/plugin
	MCPHERD_TEST_RELEASED="$(CURDIR)/$(RELEASED)/bin" go test -tags compat -count=1 -run Released ./internal/test/compat

cluster: $(NOMAD)/installed
	PATH="$(CURDIR)/$(NOMAD)/bin:$$PATH" go test -tags cluster -count=1 -v ./internal/test/cluster

chaos: build
	go run ./internal/test/chaos -binary bin/mcpherd -faults $(FAULTS) -seed $(SEED)

# One of the npm gateways listens on every interface, so all runs in a network
# namespace that has only loopback.
bench: build $(SERVERS)/node_modules/.package-lock.json $(GATEWAYS)/node_modules/.package-lock.json $(SRT)/node_modules/.package-lock.json $(SRT_TOOLS:=/installed)
	go build -o bin/ ./internal/test/bench ./internal/test/bench/parts
	$(WITH_NODE) unshare --net --map-root-user sh -c 'ip link set lo up && for tool in $(SRT_TOOLS); do PATH="$$PATH:$$PWD/$$tool/bin"; done && exec "$$@"' sh \
		bin/bench -gateways $(GATEWAYS)/node_modules -sandboxes $(SRT)/node_modules $(BENCHFLAGS)

demo: build
	go run ./examples/demo bin/mcpherd

lint: .tools/bin/golangci-lint $(ACTIONLINT)/installed
	$(call in_each_module,"$(CURDIR)/$<" run --build-tags $(TAGS))
	GOOS=windows $< run
	$< run --build-tags fakexnu ./internal/process/...
	$(ACTIONLINT)/bin/actionlint .github/workflows/*.yml

vet:
	$(call in_each_module,go vet -tags $(TAGS) ./...)

cross: cross-darwin-arm64 cross-windows-amd64

cross-%: export GOOS = $(word 1,$(subst -, ,$*))
cross-%: export GOARCH = $(word 2,$(subst -, ,$*))
cross-%:
	go build ./...
	go vet ./...

generate: $(GENERATORS)
	$(GENERATE)

check-generated: $(GENERATORS)
	rm -rf .tools/generated
	$(GENERATE) --output .tools/generated
	@diff -ru internal/pluginrpc/pb .tools/generated/internal/pluginrpc/pb || \
		{ echo 'The generated code is out of date: run "make generate".' >&2; exit 1; }

interop: $(NODE)/installed $(PNPM)/installed $(UV)/installed $(INTEROP)/node_modules/.package-lock.json $(INTEROP)/provider/node_modules/.package-lock.json $(TWIN)/node_modules/.package-lock.json
	PATH="$(CURDIR)/$(NODE)/bin:$(CURDIR)/$(PNPM)/bin:$(CURDIR)/$(UV)/bin:$$PATH" go test -tags interop -count=1 -p 1 -parallel 4 ./$(INTEROP) ./$(TWIN)

tools: .tools/bin/golangci-lint $(ACTIONLINT)/installed $(APIDIFF)/apidiff $(GENERATORS) $(NOMAD)/installed $(PNPM)/installed $(UV)/installed $(INTEROP)/node_modules/.package-lock.json $(INTEROP)/provider/node_modules/.package-lock.json $(TWIN)/node_modules/.package-lock.json

clean:
	rm -rf bin dist .tools $(addsuffix /node_modules,$(INTEROP) $(INTEROP)/provider $(TWIN) examples/node-transport $(GATEWAYS) $(SERVERS) $(SRT))

%/node_modules/.package-lock.json: %/package.json %/package-lock.json | $(NODE)/installed
	cd $* && $(WITH_NODE) npm ci

.tools/bin/golangci-lint: $(GOLANGCI_LINT)/installed
	mkdir -p $(@D)
	ln -sf ../../$(GOLANGCI_LINT)/bin/golangci-lint $@
	touch $@

.tools/conda/%/installed:
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge \
		$(shell echo $* | sed 's/-\([0-9.]*\)$$/==\1/')
	touch $@

$(RELEASED)/source/go.mod:
	@git cat-file -e '$(RELEASE)^{commit}' || \
		{ echo 'This needs the released commit, $(RELEASE). In a shallow clone, run "git fetch --unshallow".' >&2; exit 1; }
	rm -rf $(RELEASED)
	mkdir -p $(RELEASED)/unfinished
	git archive $(RELEASE) | tar -x -C $(RELEASED)/unfinished
	mv $(RELEASED)/unfinished $(@D)

$(APIDIFF)/apidiff:
	GOBIN="$(CURDIR)/$(@D)" go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

$(PROTOC_GEN_GO)/protoc-gen-go:
	GOBIN="$(CURDIR)/$(@D)" go install google.golang.org/protobuf/cmd/protoc-gen-go@$(PROTOC_GEN_GO_VERSION)

$(PROTOC_GEN_GO_GRPC)/protoc-gen-go-grpc:
	GOBIN="$(CURDIR)/$(@D)" go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@$(PROTOC_GEN_GO_GRPC_VERSION)
