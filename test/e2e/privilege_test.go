package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var leastPrivilege = map[string]uintptr{
	"CAP_BPF":             unix.CAP_BPF,
	"CAP_PERFMON":         unix.CAP_PERFMON,
	"CAP_SYS_PTRACE":      unix.CAP_SYS_PTRACE,
	"CAP_DAC_READ_SEARCH": unix.CAP_DAC_READ_SEARCH,
}

// unprivileged makes a command run as a user who has the least privilege, but for one capability.
func unprivileged(cmd *exec.Cmd, without string) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 5555, Gid: 5555}}
	for name, bit := range leastPrivilege {
		if name != without {
			cmd.SysProcAttr.AmbientCaps = append(cmd.SysProcAttr.AmbientCaps, bit)
		}
	}
	return cmd
}

func othersScheduler(t *testing.T) *rig.Scheduler {
	cmd := exec.Command(rig.Bin("yunikorn"), "--load", "mixed")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4444, Gid: 4444}}
	return rig.StartScheduler(t, cmd)
}

func TestLeastPrivilegeIsEnough(t *testing.T) {
	a, s := rig.StartAgent(t, unprivileged(rig.AgentCommand(), "")), othersScheduler(t)
	a.AwaitTarget(s.PID(), "tracing")
	s.Ask(fmt.Sprint("busy-predicate ", rig.Paced(time.Second)))
	rig.Until(t, "its diagnosis", func() bool { return strings.Contains(a.Get("/api/v1/cycles"), "main.compute") })
	doctor := rig.Probe{Process: rig.Start(t, unprivileged(exec.Command(rig.Bin("probe"), "doctor"), ""))}
	doctor.Succeed()
	lines := slices.Collect(strings.Lines(doctor.Stdout.String()))
	if rig.Emulated() {
		lines = slices.DeleteFunc(lines, regexp.MustCompile(`^warning +cost of a hit|as under emulation`).MatchString)
	}
	notOK := func(line string) bool { return !strings.HasPrefix(line, "ok ") }
	if slices.ContainsFunc(lines, notOK) || !strings.Contains(lines[len(lines)-1], "came out right") {
		t.Errorf("doctor says:\n%s", &doctor.Stdout)
	}
}

func TestMissingCapabilityIsNamed(t *testing.T) {
	pid := fmt.Sprint(othersScheduler(t).PID())
	for name := range leastPrivilege {
		for _, args := range [][]string{{"doctor", "--pid", pid}, {"trace", "--pid", pid, "--duration", "100ms"}} {
			p := rig.Start(t, unprivileged(exec.Command(rig.Bin("probe"), args...), name))
			want := 1
			if name == "CAP_DAC_READ_SEARCH" { // which only stacks need
				want = 0
			}
			code := p.Wait()
			said := p.Stdout.String() + p.Stderr.String()
			named := strings.Count(said, "lacks "+name+":")
			if code != want || named == 0 || strings.Count(said, "lacks CAP") != named {
				t.Errorf("without %s, %s exited with %d:\n%s", name, args[0], code, said)
			}
		}
	}
}
