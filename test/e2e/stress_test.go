package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// planEverySite returns a plan with the sites outside the runtime that any profile could probe in a binary,
// up to a limit. It also returns how many functions they are in.
func planEverySite(t *testing.T, path string) (_ *plan.Plan, functions int) {
	exe, err := os.Open(path)
	rig.Must(t, err)
	defer exe.Close()
	file, err := gobin.Open(exe)
	rig.Must(t, err)
	p := &plan.Plan{Arch: file.Arch}
	p.G, err = file.GLayout()
	rig.Must(t, err)
	const maxSites = 60_000 // A record names its site in 16 bits.
	outsideRuntime := func(name string) bool { return !strings.HasPrefix(name, "runtime.") }
	for _, fn := range slices.Backward(file.Funcs(outsideRuntime)) {
		if len(p.Sites) > maxSites {
			break
		}
		code, err := file.Code(fn)
		if err != nil || fn.Assembly || fn.SwitchesStack {
			continue
		}
		functions++
		for _, at := range rig.Candidates(code) {
			site := plan.Site{Addr: at.Addr, Emulated: at.Emulated, StackCheck: at.StackCheck, Bytes: plan.HeaderBytes}
			// Each site follows the register of the first argument as a pointer, whatever it really holds.
			site.AddRead(plan.Read{Reg: file.Arch.Args[0], Hops: 1, Capacity: plan.NameBytes})
			site.Offset, err = file.Offset(at.Addr)
			rig.Must(t, err)
			p.Sites = append(p.Sites, site)
		}
	}
	return p, functions
}

func TestThousandsOfProbesChangeNoResult(t *testing.T) {
	path := rig.Bin("stress")
	probed := rig.StartScheduler(t, exec.Command(path))
	untouched := rig.StartScheduler(t, exec.Command(path))
	p, functions := planEverySite(t, path)
	armed := rig.Arm(t, p, probed.PID(), path, 1<<20)
	digests := map[string]bool{}
	for seed := range rig.Effort(3, 40) {
		got := string(probed.Ask(strconv.Itoa(seed)))
		want := string(untouched.Ask(strconv.Itoa(seed)))
		digests[got] = true
		if got != want || len(digests) != seed+1 {
			t.Fatalf("seed %d gives %s, and %s without probes", seed, got, want)
		}
		_, err := armed.Read(0, func([]byte) {})
		rig.Must(t, err)
	}
	counts, err := armed.Counts()
	rig.Must(t, err)
	t.Logf("%d sites in %d functions had %v emulated and stepped hits", len(p.Sites), functions, counts.Hits[0])
	emulated, stepped := counts.Hits[0][0], counts.Hits[0][1]
	if functions < 2000 || min(emulated, stepped) < 10_000 {
		t.Error("too few functions or hits to prove anything")
	}
}
