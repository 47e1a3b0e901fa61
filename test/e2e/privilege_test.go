package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// leastPrivilege holds the capabilities that probe needs, by name.
var leastPrivilege = map[string]uintptr{
	"CAP_BPF":             unix.CAP_BPF,
	"CAP_PERFMON":         unix.CAP_PERFMON,
	"CAP_SYS_PTRACE":      unix.CAP_SYS_PTRACE,
	"CAP_DAC_READ_SEARCH": unix.CAP_DAC_READ_SEARCH,
}

// unprivileged makes a command run as an ordinary user with the capabilities in leastPrivilege.
// If without names one of them, that one is left out.
func unprivileged(cmd *exec.Cmd, without string) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 5555, Gid: 5555}}
	for name, bit := range leastPrivilege {
		if name != without {
			cmd.SysProcAttr.AmbientCaps = append(cmd.SysProcAttr.AmbientCaps, bit)
		}
	}
	return cmd
}

func startAsOtherUser(t *testing.T) *rig.Scheduler {
	cmd := exec.Command(rig.Bin("yunikorn"), "--load", "mixed")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4444, Gid: 4444}}
	return rig.StartScheduler(t, cmd)
}

func TestLeastPrivilegeIsEnough(t *testing.T) {
	a := rig.StartAgent(t, unprivileged(rig.AgentCommand(), ""))
	s := startAsOtherUser(t)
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
	pid := fmt.Sprint(startAsOtherUser(t).PID())
	for name := range leastPrivilege {
		for _, args := range [][]string{{"doctor", "--pid", pid}, {"trace", "--pid", pid, "--duration", "100ms"}} {
			p := rig.Start(t, unprivileged(exec.Command(rig.Bin("probe"), args...), name))
			want := 1
			if name == "CAP_DAC_READ_SEARCH" { // Only stacks need this one, so probe runs without it.
				want = 0
			}
			code := p.Wait()
			said := p.Stdout.String() + p.Stderr.String()
			named := strings.Count(said, "lacks "+name+":")
			namesOnlyThisOne := named > 0 && strings.Count(said, "lacks CAP") == named
			if code != want || !namesOnlyThisOne {
				t.Errorf("without %s, %s exited with %d:\n%s", name, args[0], code, said)
			}
		}
	}
}

// A process with file capabilities may not read its own /proc/self/auxv, unless it has CAP_DAC_READ_SEARCH.
func TestFileCapabilitiesNeedNoReading(t *testing.T) {
	program, err := os.ReadFile(rig.Bin("probe"))
	rig.Must(t, err)
	dir := rig.TempDir(t)
	rig.Must(t, os.Chmod(dir, 0o755))
	path := filepath.Join(dir, "probe")
	rig.Must(t, os.WriteFile(path, program, 0o755))
	// This is a struct vfs_cap_data of revision 2. After the revision and flags come the permitted and the
	// inheritable set of capabilities 0 to 31, and then those of capabilities 32 to 63.
	const effectiveRevision2 = 0x02000001
	words := []uint32{
		effectiveRevision2, 1 << unix.CAP_SYS_PTRACE, 0, 1<<(unix.CAP_BPF-32) | 1<<(unix.CAP_PERFMON-32), 0,
	}
	capabilities, err := binary.Append(nil, binary.LittleEndian, words)
	rig.Must(t, err)
	rig.Must(t, unix.Setxattr(path, "security.capability", capabilities, 0))

	cmd := exec.Command(path, "trace", "--pid", fmt.Sprint(startAsOtherUser(t).PID()), "--all", "--count", "2")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 5555, Gid: 5555}}
	p := rig.Probe{Process: rig.Start(t, cmd)}
	p.Succeed()
	if !strings.Contains(p.Stdout.String(), "[root]") || strings.Contains(p.Stderr.String(), "CAP_SYS_ADMIN") {
		t.Errorf("probe says:\n%s%s", &p.Stdout, &p.Stderr)
	}
}
