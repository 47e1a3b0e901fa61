package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

const nobody = 65534

// asNobody is a prefix that runs a shell command as the user nobody. It gives the full path because the
// shell of a guest would otherwise run its own setpriv, which lacks these options.
var asNobody = fmt.Sprintf("/usr/bin/setpriv --reuid %d --regid %[1]d --clear-groups ", nobody)

// startIsolated starts a shell script in a PID namespace of its own, so that probe
// can find no scheduler that the script did not start.
func startIsolated(t *testing.T, script string) *rig.Process {
	t.Helper()
	cmd := exec.Command("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script)
	cmd.Env = []string{"PATH=" + filepath.Dir(rig.Bin("probe")) + ":" + os.Getenv("PATH")}
	return rig.Start(t, cmd)
}

// startExample is a shell command that starts the YuniKorn example, and returns once it is up.
const startExample = "(yunikorn --load idle &) | head -n 1 >/dev/null; "

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// checkRefusal fails unless a process exits with the code and prints only one error, which must match
// the pattern. An error has two lines: the cause and the fix.
func checkRefusal(t *testing.T, p *rig.Process, code int, pattern string) {
	t.Helper()
	got := p.Wait()
	said := p.Stderr.String()
	isOneMessage := p.Stdout.String() == "" && matches(`^probe: .*\n  .*\n$`, said)
	if got != code || !isOneMessage || !matches("(?s)"+pattern, said) {
		t.Errorf("exit %d, want %d and /%s/:\n%s%s", got, code, pattern, &p.Stdout, said)
	}
}

func TestBadTargets(t *testing.T) {
	for script, pattern := range map[string]string{
		"probe trace --pid 4000":                                    "no such process",
		"sleep 60 & sleep 0.2; probe trace --pid $!":                `pid \d+ \(/.*not a Go executable`,
		"probe trace -- fixture":                                    "Go program matches no known scheduler.*--profile",
		"probe trace -- no-such-command":                            "not found",
		"probe trace":                                               "none is running",
		"probe trace --name yunikorn":                               "none is running",
		"probe trace --profile no-such.yaml":                        "no such file.*yunikorn",
		"probe trace --write /dev/null -- yunikorn":                 "exists",
		startExample + startExample + "probe trace --name yunikorn": `2 are running.*--pid \d+.*--pid \d+`,
		startExample + startExample + "probe trace":                 "2 are running",
		asNobody + "probe agent":                                    "lacks CAP_BPF and CAP_PERFMON.*sudo",
		startExample + asNobody + "probe trace --name yunikorn":     "permission denied.*CAP_SYS_PTRACE",
		asNobody + "probe trace -- yunikorn":                        "lacks CAP_BPF and CAP_PERFMON.*sudo",
		"probe trace --profile " + fixtureProfile + " -- yunikorn":  "main.cycle",
	} {
		t.Run(script, func(t *testing.T) { checkRefusal(t, startIsolated(t, script), 1, pattern) })
	}
	checkRefusal(t, startIsolated(t, "probe trace --match level=application -- yunikorn"), 2, `\[app\]tryAllocate`)
}

func TestFindsItsTarget(t *testing.T) {
	for _, script := range []string{
		startExample + "probe trace --all --count 2 --format json",
		startExample + "probe trace --all --count 2 --format json --name yunikorn",
		"probe trace --all --count 2 --format json -- yunikorn --load idle",
	} {
		p := rig.Probe{Process: startIsolated(t, script)}
		p.Succeed()
		r := rig.Parse(t, p.Stdout.String())
		if len(r.Cycles) != 2 || r.Header.Process.Name != "yunikorn" {
			t.Errorf("%s gave %d cycles of %q", script, len(r.Cycles), r.Header.Process.Name)
		}
	}
}

func TestStopsByItself(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "idle")
	s.Do("resume")
	p := rig.Trace(t, s.PID(), "--duration", "500ms")
	p.Succeed()
	if r := rig.Parse(t, p.Stdout.String()); len(r.Cycles) != 1 {
		t.Errorf("%d cycles were kept, want the slowest", len(r.Cycles))
	}
	p = rig.Trace(t, s.PID())
	s.Kill()
	p.Succeed()
	rig.Parse(t, p.Stdout.String())
}

func TestClosedPipe(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "idle")
	r, w, err := os.Pipe()
	rig.Must(t, err)
	defer w.Close()
	cmd := rig.TraceCommand(s.PID(), "--all")
	cmd.Stdout = w
	p := rig.Attach(t, cmd)
	rig.Must(t, r.Close())
	s.Do("resume")
	code := p.Wait()
	said := p.Stderr.String()
	if code != 1 || !matches(`\nprobe: write the results: broken pipe\n  .*\n$`, said) {
		t.Errorf("exit %d:\n%s", code, said)
	}
}

func TestRecordingEqualsJSON(t *testing.T) {
	s, path := rig.YuniKorn(t, "--load", "quota"), filepath.Join(t.TempDir(), "run.jsonl")
	p := rig.Trace(t, s.PID(), "--all", "--write", path)
	s.Run(5, 0)
	p.Stop()
	written, err := os.ReadFile(path)
	rig.Must(t, err)
	info, _ := os.Stat(path)
	if string(written) != p.Stdout.String() || info.Mode().Perm() != 0o600 {
		t.Errorf("the recording, of mode %v, differs from stdout or is not private", info.Mode())
	}
}

func TestGzipOfAKilledProbeIsRead(t *testing.T) {
	s, path := rig.YuniKorn(t, "--load", "quota"), filepath.Join(t.TempDir(), "run.jsonl.gz")
	p := rig.Trace(t, s.PID(), "--all", "--write", path)
	own := s.Run(5, 0)
	cyclesInFile := func() uint64 {
		// The error is ignored, because the file may still be empty.
		out, _ := exec.Command(rig.Bin("probe"), "report", path, "--format", "mantis").Output()
		return uint64(strings.Count(string(out), "\n"))
	}
	rig.Until(t, "the cycles to be written", func() bool { return cyclesInFile() == own.Cycles })
	p.Signal(syscall.SIGKILL)
	p.Wait()
	if got := cyclesInFile(); got != own.Cycles {
		t.Errorf("the file has %d cycles of %d", got, own.Cycles)
	}
	if written, _ := os.ReadFile(path); !strings.HasPrefix(string(written), "\x1f\x8b") {
		t.Error("the file is no gzip")
	}
}

func TestOtherFormats(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "too-large")
	s.Run(5, 0)
	s.Do("resume")
	for format, pattern := range map[string]string{
		"mantis": `^{"iterationNumber":0,"numWorkersToLaunch":20,"numWorkersLaunched":0,"numSlavesToUse":0,` +
			`"numSlavesRejected":2000,"numResourceAllocations":2000}\n$`,
		"activities": `"finalAllocationState":"SKIPPED".*"name":"root.team-3".*` +
			`"allocationState":"REJECTED","diagnostic":"too large for any of 100 nodes".*"count":100`,
		"tree": `(?s)^cycle 0 [^\x1b]*too large for any of 100 nodes[^\x1b]*node trials: 2,000[^\x1b]*$`,
		"none": `^$`,
	} {
		p := rig.Trace(t, s.PID(), "--all", "--count", "1", "--budget", "off", "--format", format)
		p.Succeed()
		out := p.Stdout.String()
		isBrokenJSON := strings.HasPrefix(out, "{") && !json.Valid([]byte(out))
		if !matches(pattern, out) || isBrokenJSON {
			t.Errorf("--format %s printed:\n%s", format, out)
		}
	}
}

func TestCommandRunsOn(t *testing.T) {
	cmd := exec.Command(rig.Bin("probe"), "trace", "--format", "none",
		"--", rig.Bin("yunikorn"), "--load", "idle", "--duration", "60s")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := rig.Attach(t, cmd)
	match := regexp.MustCompile(`tracing pid (\d+)`).FindStringSubmatch(p.Stderr.String())
	pid, err := strconv.Atoi(match[1])
	rig.Must(t, err)
	command, err := os.FindProcess(pid)
	rig.Must(t, err)
	defer func() { _ = command.Kill() }()
	p.Await(&p.Stderr, `"event":"resume"`)
	rig.Must(t, syscall.Kill(-p.PID(), syscall.SIGINT)) // Ctrl-C in a terminal signals the whole process group.
	p.Succeed()
	saysItRunsOn := strings.Contains(p.Stderr.String(), "runs on as pid")
	if breakpoints(t, pid) > 0 || !saysItRunsOn || p.Stdout.String() != "" {
		t.Errorf("stdout %q, stderr:\n%s", &p.Stdout, &p.Stderr)
	}
}
