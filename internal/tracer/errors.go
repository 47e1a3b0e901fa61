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
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

func denied(needs ...privilege.Capability) error {
	return diag.WithFix(unix.EPERM, privilege.Fix(needs...))
}

// explainLoad returns the cause and the fix of a failure to load. It leaves out the verifier's log.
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
		const fix = "probe needs a kernel with BPF ring buffers, attach cookies, " +
			"CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS"
		return diag.WithFix(errors.New("this kernel refused the program"), fix)
	default:
		return err
	}
}

// uprobePMU has the number by which perf_event_open knows uprobes.
const uprobePMU = "/sys/bus/event_source/devices/uprobe/type"

// explainAttach gives a failure to attach its step, its cause and its fix.
func (t *Tracer) explainAttach(err error) error {
	_, pmuErr := os.Stat(uprobePMU)
	isDenied := errors.Is(err, fs.ErrPermission)
	switch {
	case t.method == uprobe.Perf && pmuErr != nil: // err is then that of cilium/ebpf's own fallback
		const fix = "without uprobe_multi, probe needs /sys to be mounted, and a kernel with CONFIG_UPROBE_EVENTS"
		err = diag.WithFix(pmuErr, fix)
	case t.method == uprobe.Perf && isDenied && t.noTracefs != nil:
		err = diag.WithFix(unix.EPERM, privilege.Fix(privilege.Admin)+"; or else "+tracefsFix(t.noTracefs))
	case t.method == uprobe.Perf && isDenied:
		err = denied(privilege.Admin)
	case t.method == uprobe.Tracefs && isDenied && privilege.Perfmon.Held():
		err = diag.WithFix(err, paranoidFix)
	case isDenied:
		err = denied(privilege.BPF, privilege.Perfmon)
	case t.method == uprobe.Tracefs && errors.Is(err, fs.ErrNotExist):
		err = diag.WithFix(err, tracefsFix(err))
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.EOPNOTSUPP):
		err = diag.WithFix(err, "probe needs a kernel with CONFIG_UPROBE_EVENTS")
	}
	return fmt.Errorf("attach probes to pid %d: %w", t.target.PID, err)
}

// Debian's and Ubuntu's kernels have levels of perf_event_paranoid that CAP_PERFMON does not override.
const paranoidFix = "if the sysctl kernel.perf_event_paranoid is above 2, " +
	"lower it to 2 or give probe CAP_SYS_ADMIN; otherwise allow perf_event_open in the seccomp profile"

func tracefsFix(cause error) string {
	if errors.Is(cause, fs.ErrPermission) {
		return "run probe as a user who may write to uprobe_events in tracefs, such as root"
	}
	return "mount tracefs for writing at /sys/kernel/tracing, in probe's container too"
}

func explainSlowDetach(noTracefs error) error {
	if noTracefs == nil {
		return diag.WithFix(errors.New("perf uprobes were asked for"), "leave out --attach perf")
	}
	cause := fmt.Errorf("this kernel has no working uprobe_multi, and tracefs cannot be used: %w", noTracefs)
	return diag.WithFix(cause, tracefsFix(noTracefs))
}
