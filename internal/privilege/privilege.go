// Package privilege says which capabilities this process lacks, and what each is for.
package privilege

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Capability is one that probe may need.
type Capability struct {
	Name, Purpose string
	// Any of these bits will do.
	bits []uint
}

// The capabilities.
var (
	BPF     = Capability{"CAP_BPF", "to load BPF programs", []uint{unix.CAP_BPF, unix.CAP_SYS_ADMIN}}
	Perfmon = Capability{"CAP_PERFMON", "to attach them", []uint{unix.CAP_PERFMON, unix.CAP_SYS_ADMIN}}
	Ptrace  = Capability{"CAP_SYS_PTRACE", "to read a scheduler that another user runs", []uint{unix.CAP_SYS_PTRACE}}
	Read    = Capability{"CAP_DAC_READ_SEARCH", "to open that scheduler's memory, for stacks", []uint{unix.CAP_DAC_READ_SEARCH, unix.CAP_DAC_OVERRIDE}}
	Admin   = Capability{"CAP_SYS_ADMIN", "for perf uprobes, where there is no uprobe_multi", []uint{unix.CAP_SYS_ADMIN}}
)

// Held reports whether this process has it.
func (c Capability) Held() bool {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // then it has none
	return slices.ContainsFunc(c.bits, func(bit uint) bool { return sets[bit/32].Effective>>(bit%32)&1 == 1 })
}

// Fix says what to do about a refusal of something that needs some capabilities.
func Fix(needs ...Capability) string {
	var lacks []string
	for _, c := range needs {
		if !c.Held() {
			lacks = append(lacks, c.Name)
		}
	}
	if len(lacks) == 0 {
		return "this process has the capabilities, so seccomp, a security module, lockdown or a user namespace forbids it: probe doctor may say which"
	}
	return "this process lacks " + strings.Join(lacks, " and ") + ": run it with sudo, or add what it lacks to its container"
}
