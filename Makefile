MODULES := . examples/batch examples/schedulers examples/yunikorn kubectl-probe scripts/image test/collector test/e2e
export CGO_ENABLED := 0
# Property tests draw the same cases on every run. With 0 they draw new ones.
export RAPID_SEED ?= 1

# What test-versions runs. Other versions' programs are installed under TOOLS.
GO_VERSIONS ?= 1.21 1.22 1.23 1.24 1.25 1.26 1.27
KUBE_VERSIONS ?= 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3
# No package has these, so they are built from the modules in examples/schedulers.
BUILT_KUBE_VERSIONS ?= 1.35 1.36 1.37 1.38
# What test-kernels boots, and which tests it runs there.
KERNELS ?= 6.1-amd64 6.12-amd64 6.12-arm64
INSIDE ?= .
FUZZTIME ?= 10m
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/schedprobe
PLANE := $(TOOLS)/kube-1.34.3
SCHEDULERS := $(TOOLS)/schedulers
CLIENTS := $(TOOLS)/clients
# An API server may not be older than its scheduler.
NEWEST_PLANE := $(if $(BUILT_KUBE_VERSIONS),$(TOOLS)/plane-1.38)
KUBE_SCHEDULERS := $(strip $(KUBE_VERSIONS:%=$(TOOLS)/kube-%) $(BUILT_KUBE_VERSIONS:%=$(TOOLS)/built-kube-%))

.PHONY: build dist image demo demo-kube demo-volcano schedulers test test-unit test-e2e test-screens test-deploy test-node test-versions tools test-twins test-programs test-kernels test-all fuzz soak bench lint generate

build:
	go build -ldflags="-X main.release=$$(scripts/version)" -o bin/probe ./cmd/probe
	go -C examples/yunikorn build -o ../../bin/yunikorn .

dist:
	scripts/dist dist amd64 arm64
	scripts/dist-plugin dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
	scripts/dist-chart dist

image:
	scripts/dist-image dist amd64 arm64

demo: build
	@examples/yunikorn/demo.sh

demo-kube: | $(PLANE)
	go build -o bin/ ./cmd/probe ./examples/kube
	@examples/kube/demo.sh $(PLANE)/bin

demo-volcano: schedulers | $(PLANE)
	go build -o bin/ ./cmd/probe ./examples/kube
	@examples/kube/demo-volcano.sh $(PLANE)/bin $(SCHEDULERS)/bin/volcano

test: test-unit test-e2e

# Under test-all, tests repeat and wait as long as the docs say.
test-all: THOROUGH := -thorough
test-all: test test-screens test-deploy test-versions

test-unit:
	go test $(TESTFLAGS) ./...

# These build as you, and then run themselves again under sudo.
test-e2e:
	go -C test/e2e test -count=1 -timeout 40m $(TESTFLAGS) . -args $(THOROUGH)

# Also needs tmux and chromium.
test-screens:
	go -C test/e2e test -count=1 $(TESTFLAGS) ./screens

# Also needs micromamba, git, dpkg, systemd-analyze, skopeo, prometheus and promtool.
test-deploy: | $(PLANE) $(CLIENTS)
	PATH=$(CLIENTS)/bin:$$PATH go -C test/e2e test -count=1 -timeout 20m $(TESTFLAGS) ./deploy -args -plane $(PLANE) $(THOROUGH)

# Runs the unit, the chart, the sidecar and the plugin on a guest's kubelet. Also needs root, micromamba,
# mmdebstrap, iproute2, tmux, and qemu-system-x86 from Debian 12's backports.
test-node: | $(PLANE) $(CLIENTS) $(TOOLS)/kubelet $(TOOLS)/node
	PATH=$(CLIENTS)/bin:$$PATH go -C test/e2e test -count=1 -timeout 1h $(TESTFLAGS) ./node -args -emulated \
		-plane $(PLANE) -kubelet $(TOOLS)/kubelet/bin/kubelet -guest $(TOOLS)/node

# Also needs micromamba, gcc, objdump and patchelf.
test-versions: test-twins test-programs

tools: | $(PLANE) $(NEWEST_PLANE) $(CLIENTS) $(KUBE_SCHEDULERS) $(GO_VERSIONS:%=$(TOOLS)/go-%)

test-twins: tools
	go test -count=1 -timeout 40m $(TESTFLAGS) -run Twin ./internal/plan -args -go "$(GO_VERSIONS:%=$(TOOLS)/go-%)"
	go test -count=1 $(TESTFLAGS) ./internal/state -args -go "$(GO_VERSIONS:%=$(TOOLS)/go-%)"

test-programs: tools schedulers
	go -C test/e2e test -count=1 -timeout 1h $(TESTFLAGS) ./versions -args $(THOROUGH) \
		-plane $(PLANE) -newest-plane "$(NEWEST_PLANE)" -batch $(SCHEDULERS) \
		-kube "$(KUBE_SCHEDULERS)" -go "$(GO_VERSIONS:%=$(TOOLS)/go-%)"

# Also needs Debian 12, cpio, and qemu-system-x86 and qemu-system-arm from its backports.
test-kernels: | $(KERNELS:%=$(TOOLS)/linux-%)
	go -C test/e2e test -count=1 -timeout 4h $(TESTFLAGS) ./kernels -args -guests "$(KERNELS:%=$(TOOLS)/linux-%)" -inside '$(INSIDE)' $(THOROUGH:%=%-inside)

# The fuzzers are looked up in the source, since go test passes when -fuzz matches nothing.
fuzz: FUZZERS = $(shell grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' cmd internal | sed 's/:func /:/' | sort)
fuzz:
	for fuzzer in $(FUZZERS); do \
		go test ./$${fuzzer%/*} -run '^$$' -fuzz "^$${fuzzer#*:}$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x || exit; done

soak:
	go -C test/e2e run ./soak $(SOAKFLAGS)

bench: schedulers | $(PLANE)
	go -C test/e2e run ./bench -plane $(PLANE) -batch $(SCHEDULERS) $(BENCHFLAGS)

lint:
	for module in $(MODULES); do (cd $$module && go vet ./... && golangci-lint run) || exit; done

# Needs clang-19, llvm-19 and libbpf-dev.
generate:
	MULTIARCH=$$(uname -m)-linux-gnu go generate ./bpf

# Builds Volcano, Kueue and YuniKorn with its shim.
schedulers:
	scripts/schedulers-build $(SCHEDULERS)

$(TOOLS)/linux-%:
	scripts/guest-install $@ $(subst -, ,$*)

$(TOOLS)/node:
	scripts/node-install $@

$(CLIENTS):
	@scripts/conda-install $@ kubernetes-client=1.34.3 kubernetes-helm=4.2.0 actionlint=1.7.12

$(TOOLS)/kubelet:
	@scripts/conda-install $@ kubernetes-node=1.34.3

$(TOOLS)/kube-%:
	@scripts/conda-install $@ kubernetes-server=$* etcd

$(TOOLS)/plane-1.38: | $(PLANE)
	go -C examples/schedulers/kube-1.38 build -ldflags='-s -w' -o $@/bin/ k8s.io/kubernetes/cmd/kube-apiserver
	ln -s $(PLANE)/bin/etcd $@/bin/

$(TOOLS)/built-kube-1.38 $(TOOLS)/plane-1.38: export GOTOOLCHAIN := go1.27.3
$(TOOLS)/built-kube-%:
	go -C examples/schedulers/kube-$* build -ldflags='-s -w' -o $@/bin/ k8s.io/kubernetes/cmd/kube-scheduler

$(TOOLS)/go-1.26:
	mkdir -p $(TOOLS) && ln -sfn "$$(go env GOROOT)" $@

$(TOOLS)/go-1.27:
	mkdir -p $(TOOLS) && root=$$(GOTOOLCHAIN=go1.27.3 go env GOROOT) && ln -sfn "$$root" $@

$(TOOLS)/go-%:
	@scripts/conda-install $@ go-nocgo=$*
