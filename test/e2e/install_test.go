package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestProbeIsOneStaticFile(t *testing.T) {
	exe, err := elf.Open(rig.Bin("probe"))
	rig.Must(t, err)
	defer exe.Close()
	isDynamic := func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }
	if slices.ContainsFunc(exe.Progs, isDynamic) {
		t.Error("probe is linked dynamically")
	}

	// It runs in a root that holds nothing but itself, the scheduler and /proc.
	root := t.TempDir()
	rig.Must(t, os.Mkdir(filepath.Join(root, "proc"), 0o755))
	rig.Must(t, exec.Command("cp", rig.Bin("probe"), rig.Bin("yunikorn"), root).Run())
	trace := func(attach string) *rig.Process {
		return rig.Start(t, exec.Command("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--root", root,
			"/probe", "trace", "--attach", attach, "--all", "--count", "2", "--format", "json",
			"--", "/yunikorn", "--load", "idle"))
	}
	checkRefusal(t, trace("perf"), 1, "needs /sys to be mounted")
	if !rig.Multi() {
		sys := filepath.Join(root, "sys")
		rig.Must(t, os.Mkdir(sys, 0o755))
		rig.Must(t, syscall.Mount("/sys", sys, "", syscall.MS_BIND, ""))
		defer func() { rig.Must(t, syscall.Unmount(sys, 0)) }()
	}
	p := rig.Probe{Process: trace("auto")}
	p.Succeed()
	if r := rig.Parse(t, p.Stdout.String()); len(r.Cycles) != 2 {
		t.Errorf("%d cycles were printed", len(r.Cycles))
	}
}
