// Package privilege says which capabilities this process lacks, and what each is for.
package privilege

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Capability is a Linux capability that probe may need.
type Capability struct {
	// Purpose completes the sentence "it is needed ...".
	Name, Purpose string
	// Any of these bits will do.
	bits []uint
}

func capability(name, purpose string, bits ...uint) Capability {
	return Capability{name, purpose, bits}
}

// The capabilities that probe may need.
var (
	BPF     = capability("CAP_BPF", "to load BPF programs", unix.CAP_BPF, unix.CAP_SYS_ADMIN)
	Perfmon = capability("CAP_PERFMON", "to attach BPF programs", unix.CAP_PERFMON, unix.CAP_SYS_ADMIN)
	Ptrace  = capability("CAP_SYS_PTRACE", "to read a scheduler that another user runs", unix.CAP_SYS_PTRACE)
	Read    = capability("CAP_DAC_READ_SEARCH", "to read stacks from a scheduler that another user runs",
		unix.CAP_DAC_READ_SEARCH, unix.CAP_DAC_OVERRIDE)
	Admin = capability("CAP_SYS_ADMIN", "for perf uprobes, where there is neither uprobe_multi nor tracefs",
		unix.CAP_SYS_ADMIN)
	Nice = capability("CAP_SYS_NICE", "to make probe's own timers less exact, so that it wakes less often",
		unix.CAP_SYS_NICE)
)

// Held reports whether this process has the capability.
func (c Capability) Held() bool {
	var sets [2]unix.CapUserData
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return false
	}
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
		return "probe has the capabilities that it needs, so the refusal comes from seccomp, a security module, " +
			"kernel lockdown or a user namespace: run probe doctor, which may tell which one"
	}
	return "this process lacks " + strings.Join(lacks, " and ") +
		": run probe with sudo, or grant the missing capabilities in its container or its systemd unit"
}
