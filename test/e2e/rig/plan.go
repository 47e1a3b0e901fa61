package rig

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// Plan returns the plan that probe would make for a scheduler's executable.
func Plan(t T, path string, opts plan.Options) *plan.Plan {
	t.Helper()
	return PlanWith(t, path, "", opts)
}

// PlanWith is like Plan, with chosen as the value of --profile.
func PlanWith(t T, path, chosen string, opts plan.Options) *plan.Plan {
	t.Helper()
	exe, err := os.Open(path)
	Must(t, err)
	defer exe.Close()
	file, err := gobin.Open(exe)
	Must(t, err)
	profiles, err := profile.Choose(chosen)
	Must(t, err)
	made, err := plan.Build(file, plan.Detect(file, profiles), opts)
	Must(t, err)
	return made
}

// Candidates returns every instruction of a function that some profile could have probed.
func Candidates(code *insn.Code) (sites []insn.Inst) {
	for _, find := range []func() (insn.Entry, error){code.TunedEntry, code.PlainEntry} {
		if entry, err := find(); err == nil {
			sites = append(sites, entry.Site)
			sites = append(sites, entry.Retries...)
		}
	}
	returns, _ := code.Returns() // It is empty if the function has no return instruction of its own.
	sites = append(sites, returns...)
	for i, inst := range code.Insts {
		if inst.Flow != insn.Call {
			continue
		}
		sites = append(sites, inst)
		finders := []func(*insn.Code, int) (insn.Inst, bool){
			insn.NewResultTracker(nil).Advance, insn.NewResultTracker(nil).First,
		}
		for _, find := range finders {
			if exit, ok := find(code, i+1); ok {
				sites = append(sites, exit)
			}
		}
	}
	slices.SortFunc(sites, func(a, b insn.Inst) int { return cmp.Compare(a.Addr, b.Addr) })
	return slices.CompactFunc(sites, func(a, b insn.Inst) bool { return a.Addr == b.Addr })
}

// Arm places a plan's probes in a process until the test ends. It uses the tracer directly, so there is no budget.
func Arm(t T, p *plan.Plan, pid int, exe string, ringBytes int) *tracer.Tracer {
	t.Helper()
	armed, err := tracer.Load(p, tracer.Options{RingBytes: ringBytes, Guardian: []string{Bin("probe"), "guardian"}})
	Must(t, err)
	file, err := os.Open(exe)
	Must(t, err)
	t.Cleanup(func() {
		armed.Close()
		_ = file.Close()
	})
	armed.LeaseLength = time.Hour
	Must(t, armed.SetTarget(pid, file))
	Must(t, armed.Arm(cycle.ArmingOf(p.Detail+1)))
	return armed
}
