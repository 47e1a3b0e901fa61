package tracer

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

type capability struct {
	name string
	bit  uint
}

var (
	capBPF      = capability{"CAP_BPF", unix.CAP_BPF}
	capPerfmon  = capability{"CAP_PERFMON", unix.CAP_PERFMON}
	capSysAdmin = capability{"CAP_SYS_ADMIN", unix.CAP_SYS_ADMIN}
)

// denied words an EPERM or EACCES by the capabilities that this process lacks.
func denied(needs ...capability) error {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	has := func(c capability) bool { return sets[c.bit/32].Effective>>(c.bit%32)&1 == 1 }
	var lacks []string
	for _, c := range needs {
		if !has(c) && !has(capSysAdmin) {
			lacks = append(lacks, c.name)
		}
	}
	if len(lacks) == 0 {
		return fmt.Errorf("%w\nthis process has the capabilities, so seccomp, a security module, lockdown or a user namespace forbids it: run probe on the host, or in a privileged container", unix.EPERM)
	}
	return fmt.Errorf("%w\nthis process lacks %s: run it with sudo, or add what it lacks to its container", unix.EPERM, strings.Join(lacks, " and "))
}

// explainLoad gives a failure to load its cause and its fix, and no verifier log.
func explainLoad(err error) error {
	var refused *ebpf.VerifierError
	switch {
	case errors.Is(err, unix.EPERM):
		return denied(capBPF, capPerfmon)
	case errors.Is(err, unix.ENOMEM):
		return fmt.Errorf("%w\ngive a smaller --buffer, or raise the memory limit of probe's container", unix.ENOMEM)
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.ENOSYS), errors.As(err, &refused):
		return errors.New("this kernel refused it\nprobe needs BPF ring buffers, attach cookies and uprobes: Linux 5.15 or later, with CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS")
	default:
		return err
	}
}

func (t *Tracer) explainAttach(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission) && t.multi:
		err = denied(capBPF, capPerfmon)
	case errors.Is(err, fs.ErrPermission):
		err = denied(capSysAdmin)
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.EOPNOTSUPP):
		err = fmt.Errorf("%w\nprobe needs a kernel with CONFIG_UPROBE_EVENTS", err)
	}
	return fmt.Errorf("attach probes to pid %d: %w", t.pid, err)
}
