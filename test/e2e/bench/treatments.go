package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"

	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// A treatment puts probes on the scheduler, and returns a function that removes them.
type treatment func() (undo func())

func untraced() func() { return func() {} }

// traced is the treatment with the real probe, which is switched off and on as by Ctrl-Z and fg.
// stop ends that probe, and returns what it printed.
func traced(b *bench, s *rig.Scheduler, flags ...string) (_ treatment, stop func() rig.Recording) {
	p := rig.Trace(b, s.Scheduler, flags...)
	suspend := func() { p.Suspend(syscall.SIGTSTP) }
	suspend()
	resume := func() func() {
		p.Resume()
		return suspend
	}
	return resume, func() rig.Recording {
		resume()
		return p.Stop()
	}
}

// emptyProgram attaches an empty BPF program to a plan's sites, so that the scheduler pays only for the traps.
func emptyProgram(b *bench, s *rig.Scheduler, p *plan.Plan) treatment {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, License: "MIT",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	rig.Must(b, err)
	b.Cleanup(func() { _ = program.Close() })
	exe, err := link.OpenExecutable(rig.Bin("yunikorn"))
	rig.Must(b, err)
	options := &link.UprobeMultiOptions{PID: uint32(s.PID())}
	for _, site := range p.Sites {
		options.Addresses = append(options.Addresses, uint64(site.Offset))
	}
	return func() func() {
		l, err := exe.UprobeMulti(nil, program, options)
		rig.Must(b, err)
		return func() { rig.Must(b, l.Close()) }
	}
}

// bpftrace counts the entries of the functions that a plan probes.
func bpftrace(b *bench, s *rig.Scheduler, p *plan.Plan) treatment {
	if _, err := exec.LookPath("bpftrace"); err != nil {
		b.Fatal("install bpftrace to compare with it")
	}
	program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", s.PID()))
	rig.Must(b, err)
	var probes []string
	for _, h := range p.Hooks {
		probes = append(probes, fmt.Sprintf("uprobe:%s:%q", program, h.Function))
	}
	slices.Sort(probes)
	// bpftrace attaches probes in reverse order, so the timer prints only once all the others are attached.
	const action = ` { @entries = count(); }`
	const timer = `interval:ms:10 { if (!@seen) { @seen = 1; printf("counting\n"); } } `
	script := timer + strings.Join(slices.Compact(probes), ",") + action
	return func() func() {
		tool := rig.Start(b, exec.Command("bpftrace", "-B", "none", "-p", strconv.Itoa(s.PID()), "-e", script))
		tool.Await(&tool.Stdout, "counting")
		return tool.Kill
	}
}
