package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// writeLookAlike writes a copy of the YuniKorn example with forged headers or tables, and returns its path.
// The copy still runs.
func writeLookAlike(t *testing.T, forgery bintest.Forgery) string {
	image, err := os.ReadFile(rig.Bin("yunikorn"))
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "scheduler")
	rig.Must(t, os.WriteFile(path, forgery.Apply(t, image), 0o755))
	return path
}

func TestLookAlikesCannotHarmTheAgent(t *testing.T) {
	a := rig.StartAgent(t, rig.AgentCommand())
	forgeries := append(slices.Collect(maps.Values(bintest.Forgeries)), bintest.DWARFForgery)
	for _, forgery := range forgeries {
		rig.StartScheduler(t, exec.Command(writeLookAlike(t, forgery), "--paused", "--load", "idle"))
		a.Await(&a.Stderr, forgery.Refusal)
	}
	a.AwaitTarget(rig.YuniKorn(t, "--load", "idle").PID(), "tracing")
	_, _, peak := a.Usage()
	if peak > 150e6 {
		t.Errorf("the agent has grown to %.0f MB", peak/1e6)
	}
	t.Logf("the agent's peak is %.0f MB", peak/1e6)
	a.Interrupt()
	if strings.Count(a.Stderr.String(), "tracing pid") != 1 {
		t.Errorf("a look-alike was traced:\n%s", &a.Stderr)
	}
}

// Each of these commands limits the memory that reading an executable may take.
func TestCommandsKeepTheCap(t *testing.T) {
	path := writeLookAlike(t, bintest.DWARFForgery)
	for _, command := range []string{"inspect", "trace --", "why app --"} {
		checkRefusal(t, startIsolated(t, "probe "+command+" "+path), 1, bintest.DWARFForgery.Refusal)
	}
}
