package e2e

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// breakpoints counts the bytes in which a process's code differs from its file.
func breakpoints(t *testing.T, pid int) (n int) {
	t.Helper()
	exe, err := elf.Open(fmt.Sprintf("/proc/%d/exe", pid))
	rig.Must(t, err)
	defer exe.Close()
	text := exe.Section(".text")
	inFile, err := text.Data()
	rig.Must(t, err)
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	rig.Must(t, err)
	defer memory.Close()
	inMemory := make([]byte, len(inFile))
	_, err = io.ReadFull(io.NewSectionReader(memory, int64(text.Addr), int64(text.Size)), inMemory)
	rig.Must(t, err)
	for i := range inFile {
		if inFile[i] != inMemory[i] {
			n++
		}
	}
	return n
}

func TestSchedulerOutlivesProbe(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "steady")
	s.Do("resume")
	for _, attach := range []string{"auto", "perf"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			p := rig.Trace(t, s.PID(), "--budget", "off", "--attach", attach)
			if breakpoints(t, s.PID()) == 0 {
				t.Fatal("there is no breakpoint to remove")
			}
			time.Sleep(100 * time.Millisecond)
			p.Signal(signal)
			p.Wait()
			// The kernel releases a dead process's links in the background.
			what := fmt.Sprint("the code to equal the file after ", signal)
			rig.Until(t, what, func() bool { return breakpoints(t, s.PID()) == 0 })
			before := s.Do("counts")
			rig.Until(t, "more placements", func() bool { return s.Do("counts").Since(before).Allocations > 100 })
		}
	}
}

func TestOnlyTheChosenProcessIsProbed(t *testing.T) {
	chosen, other := rig.YuniKorn(t, "--load", "idle"), rig.YuniKorn(t, "--load", "steady")
	other.Do("resume")
	p := rig.Trace(t, chosen.PID(), "--budget", "off")
	if n := breakpoints(t, other.PID()); n > 0 {
		t.Errorf("another process of the same file has %d breakpoints", n)
	}
	own := chosen.Run(3, 0)
	r := p.Stop()
	checkCounts(t, &r, own)
}

func TestCtrlZRemovesEveryProbe(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "fragmented")
	p := rig.Trace(t, s.PID(), "--budget", "off", "--all")
	s.Do("resume")
	p.Suspend(syscall.SIGTSTP)
	if n := breakpoints(t, s.PID()); n > 0 {
		t.Errorf("%d breakpoints are left while probe is suspended", n)
	}
	printed := len(p.Stdout.String())
	p.Signal(syscall.SIGCONT)
	rig.Until(t, "cycles after fg", func() bool { return len(p.Stdout.String()) > printed+100_000 })
	p.Stop()
}

func TestBlockedStdoutLeavesOnlyTheRoot(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "fragmented")
	shallow := rig.Trace(t, s.PID(), "--detail", "cycle")
	rootOnly := breakpoints(t, s.PID())
	shallow.Stop()

	unread, w, err := os.Pipe()
	rig.Must(t, err)
	defer unread.Close()
	cmd := rig.TraceCommand(s.PID(), "--budget", "off", "--all", "--format", "json")
	cmd.Stdout = w
	p := rig.Attach(t, cmd)
	rig.Must(t, w.Close())
	s.Do("resume")
	rig.Until(t, "the deeper tiers to go", func() bool { return breakpoints(t, s.PID()) == rootOnly })

	go func() { _, _ = io.Copy(&p.Stdout, unread) }()
	rig.Until(t, "them to come back", func() bool { return breakpoints(t, s.PID()) > rootOnly })
	p.Interrupt()
}
