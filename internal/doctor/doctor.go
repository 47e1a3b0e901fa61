// Package doctor finds out what this kernel and these privileges allow.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/attach"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/privilege"
	"github.com/schedprobe/schedprobe/internal/target"
	"github.com/schedprobe/schedprobe/internal/tracer"
	"github.com/schedprobe/schedprobe/internal/uprobe"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A Check is the result of looking at one thing that tracing needs.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Status says whether a check lets tracing work.
type Status string

// With a warning, tracing works, but not in full or not for every scheduler.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

func passed(name, detail string) Check { return Check{Name: name, Status: OK, Detail: detail} }

func warned(name, detail, fix string) Check {
	return Check{Name: name, Status: Warning, Detail: detail, Fix: fix}
}

func fromError(name string, status Status, err error) Check {
	return Check{Name: name, Status: status, Detail: err.Error(), Fix: diag.FixOf(err)}
}

// Examine makes every check. It attaches only to this process and to a child, whose
// command must call attach.RunSelfTestChild.
func Examine(ctx context.Context, chosen attach.Choice, o tracer.Options, child []string) []Check {
	features, err := tracer.DetectFeatures(o)
	checks := []Check{checkKernel()}
	checks = append(checks, checkCapabilities(features)...)
	checks = append(checks, checkLockdown(), checkSeccomp(err == nil), checkSecurityModule())
	if err != nil {
		return append(checks, fromError("probes", Failed, err), checkScheduler(chosen))
	}
	return append(checks,
		passed("probes", "BPF ring buffers, attach cookies and uprobes work"),
		checkUprobeMulti(features),
		checkSampling(features),
		checkHitCost(features),
		checkScheduler(chosen),
		checkSelfTest(ctx, o, child),
	)
}

func checkKernel() Check {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad pointer
	return passed("kernel", "Linux "+unix.ByteSliceToString(name.Release[:])+" on "+runtime.GOARCH)
}

func checkCapabilities(f tracer.Features) []Check {
	checks := []Check{
		checkCapability(privilege.BPF, Failed),
		checkCapability(privilege.Perfmon, Failed),
		checkCapability(privilege.Ptrace, Warning),
		checkCapability(privilege.Read, Warning),
	}
	// Without CAP_BPF and CAP_PERFMON, it is not known which method would work.
	if f.Method == uprobe.Perf && privilege.BPF.Held() && privilege.Perfmon.Held() {
		checks = append(checks, checkCapability(privilege.Admin, Warning))
	}
	return checks
}

func checkCapability(c privilege.Capability, ifMissing Status) Check {
	if c.Held() {
		return passed(c.Name, c.Purpose)
	}
	return Check{Name: c.Name, Status: ifMissing, Detail: "missing; it is needed " + c.Purpose, Fix: privilege.Fix(c)}
}

func checkLockdown() Check {
	const name = "lockdown"
	modes, err := os.ReadFile("/sys/kernel/security/lockdown")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return passed(name, "this kernel has no lockdown, or securityfs is not mounted here")
	case err != nil:
		return warned(name, err.Error(), "run probe doctor as root to check the lockdown mode")
	case strings.Contains(string(modes), "[confidentiality]"):
		return warned(name, "the mode is confidentiality, which restricts BPF and perf events",
			"if a check below fails, boot with lockdown=integrity")
	default:
		return passed(name, strings.TrimSpace(string(modes)))
	}
}

func checkSeccomp(probesWork bool) Check {
	const name = "seccomp"
	mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	switch {
	case mode <= 0:
		return passed(name, "no filter")
	case probesWork:
		return passed(name, "a filter is active, and it lets probes be attached")
	default:
		return warned(name, "a filter is active, and may be why probes cannot be attached",
			"allow bpf, perf_event_open and pidfd_open, or use the seccomp profile Unconfined")
	}
}

func checkUprobeMulti(f tracer.Features) Check {
	const name = "uprobe_multi"
	switch f.Method {
	case uprobe.Multi:
		return passed(name, "probes can be added and removed quickly")
	case uprobe.Tracefs:
		return passed(name, "not in use; tracefs adds and removes probes quickly in its place")
	default:
		return warned(name, attach.SlowDetach+": "+f.SlowDetach.Error(), diag.FixOf(f.SlowDetach))
	}
}

func checkSampling(f tracer.Features) Check {
	if f.Unsampled != nil {
		return fromError("sampling", Warning, f.Unsampled)
	}
	return passed("sampling", "stacks can be sampled, to find the causes of slow cycles")
}

func checkHitCost(f tracer.Features) Check {
	const name = "cost of a hit"
	hit := budget.ColdHitCost(f.Hit)
	shortest := budget.ShortestCycle(f.Hit)
	detail := fmt.Sprintf(
		"%s, or %s if single-stepped; every cycle can be counted if cycles take %s or more, and timed from %s",
		words.Duration(hit.Emulated), words.Duration(hit.Stepped), words.Duration(shortest), words.Duration(2*shortest))
	if f.Hit.Emulated > 10*time.Microsecond {
		return warned(name, detail,
			"probes are slow here, as under emulation; raise --budget, or little will be traced")
	}
	return passed(name, detail)
}

func checkScheduler(chosen attach.Choice) Check {
	const name = "scheduler"
	p, err := attach.Examine(chosen)
	noneChosen := chosen.PID == 0 && chosen.Name == "" && len(chosen.Containers) == 0
	switch {
	case noneChosen && errors.Is(err, target.ErrNone), errors.Is(err, target.ErrSeveral):
		return fromError(name, Warning, err)
	case err != nil:
		return fromError(name, Failed, err)
	case p.SamplingErr != nil:
		return fromError(name, Warning, p.SamplingErr)
	}
	found := fmt.Sprintf("pid %d (%s) is %s, built with %s", p.PID, p.Path, p.Profile, p.GoVersion)
	if len(p.Warnings) > 0 {
		detail := fmt.Sprintf("%s; %d of its spans cannot be traced in full", found, len(p.Warnings))
		return warned(name, detail, fmt.Sprintf("run probe inspect --pid %d to see why", p.PID))
	}
	return passed(name, found)
}

func checkSelfTest(ctx context.Context, o tracer.Options, child []string) Check {
	const name, all = "a real trace", attach.SelfTestCycles
	right, err := attach.SelfTest(ctx, o, child)
	switch {
	case err != nil:
		return fromError(name, Failed, err)
	case right != all:
		detail := fmt.Sprintf("only %d of a test process's %d cycles came out right", right, all)
		return Check{Name: name, Status: Failed, Detail: detail, Fix: "please report this with the lines above"}
	default:
		return passed(name, fmt.Sprintf("all %d cycles of a test process came out right, spans and names too", all))
	}
}
