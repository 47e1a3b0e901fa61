MODULES := . examples/yunikorn test/e2e
export CGO_ENABLED := 0
# Property tests draw the same cases on every run. With 0 they draw new ones.
export RAPID_SEED ?= 1

.PHONY: build demo test test-unit test-e2e bench lint generate

build:
	go build -o bin/probe ./cmd/probe
	go -C examples/yunikorn build -o ../../bin/yunikorn .

demo: build
	@examples/yunikorn/demo.sh

test: test-unit test-e2e

test-unit:
	go test $(TESTFLAGS) ./...

# These build as you, and then run themselves again under sudo.
test-e2e:
	go -C test/e2e test -count=1 -timeout 20m $(TESTFLAGS) .

bench:
	go -C test/e2e run ./bench $(BENCHFLAGS)

lint:
	for module in $(MODULES); do (cd $$module && go vet ./... && golangci-lint run) || exit; done

# Needs clang-19, llvm-19 and libbpf-dev.
generate:
	MULTIARCH=$$(uname -m)-linux-gnu go generate ./bpf
