// Package node runs the unit, the chart, the manifests and the kubectl plugin on a real kubelet. That is in a
// QEMU guest, since a kubelet changes its machine's sysctls and cgroups. make test-node gives the flags.
package node

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var (
	plane   = flag.String("plane", "", "the directory that has the control plane's programs, in bin")
	kubelet = flag.String("kubelet", "", "the path of the kubelet")
	guest   = flag.String("guest", "", "the directory that scripts/node-install has filled")
)

func TestMain(m *testing.M) {
	builds := []rig.Build{
		rig.ProbeBuild, rig.PluginBuild,
		{Name: "collector", Dir: "test/collector"},
		{Name: "pause", Dir: "test/e2e/node/testdata/pause"},
	}
	os.Exit(rig.Main(builds, rig.Offline(m.Run)))
}

// The guest takes minutes to start, so the subtests share one. Each leaves its kernel as Debian 12 ships it:
// with no uprobe_multi, and with kernel.perf_event_paranoid at 3.
func TestOnANode(t *testing.T) {
	if *guest == "" {
		t.Skip("run make test-node")
	}
	n := startNode(t)
	n.Kubectl(t, "apply", "-f", rig.Source("deploy/kubernetes/plugin-rbac.yaml"))
	n.addPod(t, "huge", "default-scheduler", tooMuchCPU)
	n.await(t, "Insufficient cpu", "describe", "pod", "huge")
	t.Run("plugin", n.testPlugin)
	t.Run("unit", n.testUnit)
	t.Run("chart", n.testChart)
	t.Run("kustomization", n.testKustomization)
	t.Run("sidecar", n.testSidecar)
}

// lowerPerfEventParanoid stops the guest's kernel from demanding CAP_SYS_ADMIN, for the rest of a test.
func lowerPerfEventParanoid(t *testing.T) {
	inGuest(t, "sysctl kernel.perf_event_paranoid=2")
	t.Cleanup(func() { inGuest(t, "sysctl kernel.perf_event_paranoid=3") })
}

func wantAll(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}
