// Package deploy checks the packages and the files of deploy/ with the real tools, of which
// kubectl, helm and actionlint must be on the PATH. Package node runs them on a kubelet.
package deploy

import (
	"flag"
	"os"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var plane = flag.String("plane", "", "the directory that has bin/etcd, bin/kube-apiserver and bin/kube-scheduler")

func TestMain(m *testing.M) {
	builds := []rig.Build{rig.ProbeBuild, rig.YuniKornBuild, rig.KubeBuild, rig.PluginBuild}
	os.Exit(rig.Main(builds, rig.Isolated(m.Run)))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}
