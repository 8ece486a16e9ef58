# build, test and demo need only Go. The other targets install pinned tools into
# .tools with micromamba, and interop also needs chromium on PATH. test-windows
# needs Wine and the mingw-w64 C compiler.

BUF_VERSION                := 1.66.0
GOLANGCI_LINT_VERSION      := 2.12.2
NODE_VERSION               := 22.22.3
PROTOC_GEN_GO_VERSION      := v1.36.12
PROTOC_GEN_GO_GRPC_VERSION := v1.6.2

# Each tool's folder is named after its version, so a new pin installs afresh.
BUF                := .tools/conda/buf-$(BUF_VERSION)
GOLANGCI_LINT      := .tools/conda/golangci-lint-$(GOLANGCI_LINT_VERSION)
NODE               := .tools/conda/nodejs-$(NODE_VERSION)
PROTOC_GEN_GO      := .tools/go/protoc-gen-go-$(PROTOC_GEN_GO_VERSION)
PROTOC_GEN_GO_GRPC := .tools/go/protoc-gen-go-grpc-$(PROTOC_GEN_GO_GRPC_VERSION)
GENERATORS         := $(BUF)/installed $(PROTOC_GEN_GO)/protoc-gen-go $(PROTOC_GEN_GO_GRPC)/protoc-gen-go-grpc

GENERATE  := PATH="$(CURDIR)/$(PROTOC_GEN_GO):$(CURDIR)/$(PROTOC_GEN_GO_GRPC):$$PATH" $(BUF)/bin/buf generate
WITH_NODE := PATH="$(CURDIR)/$(NODE)/bin:$$PATH"

# The race detector needs cgo, which Go turns off when it finds no C compiler.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

FAULTS ?= 10000
SEED   ?= 1

.PHONY: build test test-windows chaos demo lint vet cross generate check-generated interop tools clean
.DELETE_ON_ERROR:

build:
	CGO_ENABLED=0 go build -trimpath -o bin/mcpherd ./cmd/mcpherd

test:
	go test $(RACE) ./...

test-windows:
	internal/winetest/wine.sh

chaos: build
	go run ./internal/chaos -binary bin/mcpherd -faults $(FAULTS) -seed $(SEED)

demo: build
	go run ./examples/demo bin/mcpherd

lint: .tools/bin/golangci-lint
	.tools/bin/golangci-lint run
	GOOS=windows .tools/bin/golangci-lint run

vet:
	go vet -tags interop ./...

cross: cross-darwin-arm64 cross-windows-amd64

cross-%: export GOOS = $(word 1,$(subst -, ,$*))
cross-%: export GOARCH = $(word 2,$(subst -, ,$*))
cross-%: export CGO_ENABLED = 0
cross-%:
	go build ./...
	go vet ./...

generate: $(GENERATORS)
	$(GENERATE)

check-generated: $(GENERATORS)
	rm -rf .tools/generated
	$(GENERATE) --output .tools/generated
	@diff -ru plugin/internal/pb .tools/generated/plugin/internal/pb || \
		{ echo 'The generated code is out of date: run "make generate".' >&2; exit 1; }

interop: $(NODE)/installed interop/node_modules/.package-lock.json
	$(WITH_NODE) go test -tags interop -count=1 ./interop

tools: .tools/bin/golangci-lint $(GENERATORS) interop/node_modules/.package-lock.json

clean:
	rm -rf bin .tools interop/node_modules

interop/node_modules/.package-lock.json: interop/package.json interop/package-lock.json | $(NODE)/installed
	cd interop && $(WITH_NODE) npm ci

.tools/bin/golangci-lint: $(GOLANGCI_LINT)/installed
	mkdir -p $(@D)
	ln -sf ../../$(GOLANGCI_LINT)/bin/golangci-lint $@
	touch $@

.tools/conda/%/installed:
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge \
		$(shell echo $* | sed 's/-\([0-9.]*\)$$/==\1/')
	touch $@

$(PROTOC_GEN_GO)/protoc-gen-go:
	GOBIN="$(CURDIR)/$(@D)" go install google.golang.org/protobuf/cmd/protoc-gen-go@$(PROTOC_GEN_GO_VERSION)

$(PROTOC_GEN_GO_GRPC)/protoc-gen-go-grpc:
	GOBIN="$(CURDIR)/$(@D)" go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@$(PROTOC_GEN_GO_GRPC_VERSION)
