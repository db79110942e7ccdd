# Works with GNU make 3.81, which macOS has. docs/development.md explains each target.

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
IMAGE     ?= toolchat
DOCKER    ?= docker
PREFIX    ?= $(HOME)/.local
DIST      ?= dist
FUZZTIME  ?= 20s

export CGO_ENABLED := 0
# Property tests try the same inputs each time; RAPID_SEED=0 picks new ones.
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE ?= true

BUILD_FLAGS = -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
EXTERNAL    = $(sort $(dir $(shell find ./cmd ./internal ./test -name '*_test.go' | xargs grep -l '^//go:build external')))

.PHONY: help run test test-all fuzz lint generate build install image dist bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' Makefile

run: build ## Start the service; with no provider set, on a local model
	@sh scripts/llama.sh
	@exec bin/toolchat $(ARGS)

test: ## Run the tests that need nothing but Go
	go test $(TESTFLAGS) ./...

# Never cached: Go cannot see what the binary that these tests build depends on.
test-all: ## Run the tests that need other programs
	go test -count=1 -tags external -timeout 20m $(TESTFLAGS) $(EXTERNAL)
	cd bench && go test -tags external $(TESTFLAGS) ./...

fuzz: ## Run each fuzz target for FUZZTIME
	@sh scripts/fuzz.sh $(FUZZTIME)

lint: ## Check the Go, Python and JavaScript
	@sh scripts/lint.sh $(LANGUAGES)

generate: ## Generate code from api/openapi.yaml
	go generate ./...

build: ## Build bin/toolchat
	go build $(BUILD_FLAGS) -o bin/toolchat ./cmd/server

install: build ## Copy the binary to PREFIX/bin (~/.local/bin)
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/toolchat "$(DESTDIR)$(PREFIX)/bin/toolchat"

image: ## Build the container image
	$(DOCKER) build --build-arg VERSION=$(VERSION) --tag $(IMAGE) $(ARGS) .

dist: ## Build archives for Linux, macOS and Windows in dist/
	go run ./scripts/dist -out "$(DIST)" -version "$(VERSION)" -platforms "$(PLATFORMS)" -- $(BUILD_FLAGS)

bench: ## Measure the service against its peers
	cd bench && go run . $(ARGS)
