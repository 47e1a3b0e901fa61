// Package bpf holds the BPF programs, compiled for amd64 and arm64, and the Go
// types and constants that are generated from their C. Run `make generate` after a change.
//
// The generated types have the names of their C types, where each field is described:
//
//   - ProbeHeader begins every record of a probe, and SamplerSample is one stack sample.
//   - ProbeSite tells the program what to read at one site, and ProbeSiteFlags how to treat it.
//   - ProbeCounts has the hits of each group, emulated and then stepped, and the records that were lost.
//   - ProbeLease is what the program shares with probe and its guardian.
//   - ProbeConstant holds the program's limits, and ProbeSize the sizes that a record can have.
//   - The other types are the programs, maps and variables, as cilium/ebpf loads them.
package bpf

//go:generate -command bpf2go go tool bpf2go -cc clang-19 -target amd64,arm64 -cflags "-Wall -Werror -mcpu=v2"
//go:generate bpf2go -type header -type constant -type size -type site_flags Probe probe.c -- -I/usr/include/$MULTIARCH
//go:generate bpf2go -type sample -type kind Sampler sample.c -- -I/usr/include/$MULTIARCH
