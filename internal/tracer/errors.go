package tracer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/privilege"
)

func denied(needs ...privilege.Capability) error {
	return diag.WithFix(unix.EPERM, privilege.Fix(needs...))
}

// explainLoad gives a failure to load its cause and its fix, and no verifier log.
func explainLoad(err error) error {
	_, byVerifier := errors.AsType[*ebpf.VerifierError](err)
	// The verifier says EACCES for an unsafe program, but also for one that needs CAP_PERFMON.
	unsafeProgram := byVerifier && privilege.Perfmon.Held()
	switch {
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES) && !unsafeProgram:
		return denied(privilege.BPF, privilege.Perfmon)
	case errors.Is(err, unix.ENOMEM):
		return diag.WithFix(unix.ENOMEM, "give a smaller --buffer, or raise the memory limit of probe's container")
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.ENOSYS), byVerifier:
		const fix = "probe needs BPF ring buffers, attach cookies and uprobes: " +
			"Linux 5.15 or later, with CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS"
		return diag.WithFix(errors.New("this kernel refused it"), fix)
	default:
		return err
	}
}

// uprobePMU has the number by which perf_event_open knows uprobes.
const uprobePMU = "/sys/bus/event_source/devices/uprobe/type"

// explainAttach gives a failure to attach its step, its cause and its fix.
func (t *Tracer) explainAttach(err error) error {
	_, pmuErr := os.Stat(uprobePMU)
	switch {
	case pmuErr != nil && !t.multi: // err is then that of cilium/ebpf's fallback to tracefs
		const fix = "without uprobe_multi, probe needs /sys to be mounted, and a kernel with CONFIG_UPROBE_EVENTS"
		err = diag.WithFix(pmuErr, fix)
	case errors.Is(err, fs.ErrPermission) && t.multi:
		err = denied(privilege.BPF, privilege.Perfmon)
	case errors.Is(err, fs.ErrPermission):
		err = denied(privilege.Admin)
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.EOPNOTSUPP):
		err = diag.WithFix(err, "probe needs a kernel with CONFIG_UPROBE_EVENTS")
	}
	return fmt.Errorf("attach probes to pid %d: %w", t.pid, err)
}
