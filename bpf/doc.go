// Package bpf holds the BPF programs, compiled for amd64 and arm64, and the Go
// types that are generated from their C. Run `make generate` after a change.
package bpf

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64,arm64 -type header -type site_flags Probe probe.c -- -Wall -Werror -mcpu=v2 -I/usr/include/$MULTIARCH
//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64,arm64 -type sample Sampler sample.c -- -Wall -Werror -mcpu=v2 -I/usr/include/$MULTIARCH
