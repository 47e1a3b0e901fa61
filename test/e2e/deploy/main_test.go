// Package deploy checks the packages and the files of deploy/ with the real tools.
package deploy

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var (
	plane   = flag.String("plane", "", "the directory that has bin/etcd, bin/kube-apiserver and bin/kube-scheduler")
	kubectl = flag.String("kubectl", "kubectl", "the path of kubectl")
)

func TestMain(m *testing.M) {
	os.Exit(rig.Main([]rig.Build{rig.ProbeBuild, rig.YuniKornBuild, rig.KubeBuild}, rig.Isolated(m.Run)))
}

// output returns all that a command printed, and fails unless it succeeds.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}
