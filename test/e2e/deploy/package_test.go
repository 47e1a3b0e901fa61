package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestPackages(t *testing.T) {
	dist, again, root, unpacked := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	for _, dir := range []string{dist, again} {
		rig.Printed(t, exec.Command(rig.Source("scripts/dist"), dir, runtime.GOARCH))
	}
	if first, second := read(t, dist+"/SHA256SUMS"), read(t, again+"/SHA256SUMS"); first != second {
		t.Errorf("two builds differ:\n%s%s", first, second)
	}
	const script = `sha256sum --check SHA256SUMS &&
		dpkg --root "$0" --log /dev/null --install *.deb &&
		tar -x --strip-components 1 -C "$1" -f *.tar.gz`
	install := exec.Command("sh", "-c", script, root, unpacked)
	install.Dir = dist
	rig.Printed(t, install)

	commit := strings.TrimSpace(rig.Printed(t, exec.Command("git", "rev-parse", "--short=12", "HEAD")))
	s := rig.YuniKorn(t, "--load", "too-large")
	s.Do("resume")
	for _, usr := range []string{filepath.Join(root, "usr"), unpacked} {
		probe := usr + "/bin/probe"
		checkTraces(t, probe)
		if !strings.Contains(rig.Printed(t, exec.Command(probe, "--version")), commit) {
			t.Errorf("%s does not name its commit", probe)
		}
		for _, file := range []string{
			"man/man1/probe-agent.1.gz",
			"bash-completion/completions/probe",
			"doc/schedprobe/deploy/monitoring/alerts.yaml",
		} {
			_, err := os.Stat(filepath.Join(usr, "share", file))
			rig.Must(t, err)
		}
		if notices := read(t, usr+"/share/doc/schedprobe/THIRD-PARTY-NOTICES"); !strings.Contains(notices, "Mozilla") {
			t.Errorf("the notices under %s lack golang-lru's licence", usr)
		}
	}

	// Check a copy of the systemd unit whose paths lead into the test's root.
	unit := filepath.Join(t.TempDir(), "schedprobe.service")
	paths := strings.NewReplacer("=/usr/", "="+root+"/usr/", " /etc/", " "+root+"/etc/")
	text := paths.Replace(read(t, root+"/usr/lib/systemd/system/schedprobe.service"))
	rig.Must(t, os.WriteFile(unit, []byte(text), 0o644))
	said := rig.Printed(t, exec.Command("systemd-analyze", "verify", "--man=no", unit))
	if strings.Contains(said, "schedprobe") {
		t.Errorf("systemd-analyze says:\n%s", said)
	}
	rig.Printed(t, exec.Command("systemd-analyze", "security", "--offline=true", "--threshold=30", unit))
	_, start, _ := strings.Cut(text, "ExecStart=")
	start, _, _ = strings.Cut(start, "\n")
	a := rig.StartAgent(t, exec.Command("sh", "-c", "exec "+start+" --listen 127.0.0.1:0"))
	a.AwaitTarget(s.PID(), "tracing")
	a.Interrupt()
}

func TestGoInstallFromAGitURL(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	rig.Printed(t, exec.Command("git", "clone", "--quiet", "file://"+rig.Source("."), clone))
	install := exec.Command("go", "install", "./cmd/probe")
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0")
	rig.Printed(t, install)
	rig.Must(t, os.RemoveAll(clone))
	s := rig.YuniKorn(t, "--load", "too-large")
	s.Do("resume")
	checkTraces(t, bin+"/probe")
}

// checkTraces runs an installed probe, outside the checkout, on the load too-large.
func checkTraces(t *testing.T, path string) {
	probe := exec.Command(path, "trace", "--all", "--count", "3", "--budget", "off")
	probe.Dir = "/"
	if !strings.Contains(rig.Printed(t, probe), "too large for any of 100 nodes") {
		t.Errorf("%s does not trace", path)
	}
}
