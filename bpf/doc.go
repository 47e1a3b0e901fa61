// Package bpf holds the BPF programs, compiled for amd64 and arm64, and the Go
// types and constants that are generated from their C. Run `make generate` after a change.
package bpf

//go:generate -command bpf2go go tool bpf2go -cc clang-19 -target amd64,arm64 -cflags "-Wall -Werror -mcpu=v2"
//go:generate bpf2go -type header -type constant -type size -type site_flags Probe probe.c -- -I/usr/include/$MULTIARCH
//go:generate bpf2go -type sample Sampler sample.c -- -I/usr/include/$MULTIARCH
