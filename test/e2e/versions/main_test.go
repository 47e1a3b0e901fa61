// Package versions tests probe against programs of other Go releases, and against
// real schedulers. make test-versions installs them and gives the flags.
package versions

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var (
	plane       = flag.String("plane", "", "the directory that has bin/etcd and bin/kube-apiserver")
	newestPlane = flag.String("newest-plane", "", "the like, for the schedulers from 1.35 on")
	schedulers  = flag.String("kube", "", "directories that each have a bin/kube-scheduler")
	batch       = flag.String("batch", "", "the directory that make schedulers has filled")
	toolchains  = flag.String("go", "", "directories that each have a bin/go")
)

// releaseOf returns the version in the name of a scheduler's directory, such as 1.34.3.
func releaseOf(scheduler string) string { return scheduler[strings.LastIndex(scheduler, "-")+1:] }

// planeFor returns a control plane that is at least as new as a scheduler.
func planeFor(scheduler string) string {
	if releaseOf(scheduler) >= "1.35" {
		return *newestPlane
	}
	return *plane
}

func buildOf(program, toolchain string) string { return program + "-" + filepath.Base(toolchain) }

func TestMain(m *testing.M) {
	flag.Parse()
	builds := []rig.Build{rig.ProbeBuild, rig.KubeBuild, rig.YuniKornBuild, rig.YuniKornV3Build}
	for _, root := range strings.Fields(*toolchains) {
		for _, program := range []string{"fixture", "stalls"} {
			builds = append(builds, rig.Build{
				Name:      buildOf(program, root),
				Dir:       "test/e2e/testdata/" + program,
				Toolchain: bintest.Toolchain(root),
				Flags:     []string{"-buildmode=pie", bintest.Strip},
			})
		}
	}
	os.Exit(rig.Main(builds, rig.Isolated(m.Run)))
}

// forEachDir runs a subtest for each directory in a flag's value. It skips the test if the flag is not set.
func forEachDir(t *testing.T, directories string, test func(t *testing.T, directory string)) {
	if directories == "" {
		t.Skip("run make test-versions")
	}
	for _, dir := range strings.Fields(directories) {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, dir) })
	}
}

func TestValuesAreReadRight(t *testing.T) {
	forEachDir(t, *toolchains, func(t *testing.T, root string) {
		r := rig.CheckValues(t, buildOf("fixture", root))
		release := "go" + strings.TrimPrefix(filepath.Base(root), "go-")
		if !strings.HasPrefix(r.Header.Binary.GoVersion, release) {
			t.Errorf("the fixture was built with %s", r.Header.Binary.GoVersion)
		}
	})
}

func TestCausesAreNamed(t *testing.T) {
	forEachDir(t, *toolchains, func(t *testing.T, root string) {
		for _, s := range rig.Stalls {
			if s.Load == "" {
				t.Run(s.Command, func(t *testing.T) { s.Expect(t, buildOf("stalls", root)) })
			}
		}
		s := rig.StartScheduler(t, exec.Command(rig.Bin(buildOf("stalls", root))))
		s.Ask("lock 1h hang")
		rig.ExpectHang(t, s, "main.takeLock", rig.StallsProfile)
		for _, c := range rig.FixtureCulprits {
			t.Run(c.Name, func(t *testing.T) {
				t.Parallel()
				rig.Must(t, c.Try(t, buildOf("stalls", root)))
			})
		}
	})
}

func TestCulpritsInKubeScheduler(t *testing.T) {
	forEachDir(t, *schedulers, func(t *testing.T, dir string) {
		for _, c := range rig.KubeCulprits {
			t.Run(c.Name, func(t *testing.T) { rig.Must(t, c.Try(t, c.Start(t, planeFor(dir), dir))) })
		}
	})
}
