// Package rig builds and runs the real programs, for the end-to-end tests and the
// benchmark. It signals only the processes that it started.
package rig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/schedprobe/schedprobe/internal/bintest"
)

// binVariable names a directory that already holds the programs.
const binVariable = "SCHEDPROBE_BIN"

// A Build is a program to compile.
type Build struct {
	// Name is the executable's name, and Dir is its package's directory in the repository.
	Name, Dir string
	// Package, if set, is a package of the Go distribution to build instead, such as cmd/pprof.
	Package   string
	Flags     []string
	Env       []string
	Toolchain bintest.Toolchain
}

// The programs that several users of the rig need.
var (
	ProbeBuild    = Build{Name: "probe", Dir: "cmd/probe"}
	YuniKornBuild = Build{Name: "yunikorn", Dir: "examples/yunikorn"}
	KubeBuild     = Build{Name: "kube", Dir: "examples/kube"}
	PluginBuild   = Build{Name: "kubectl-probe", Dir: "kubectl-probe", Flags: []string{"-trimpath"}}
	FixtureBuild  = Build{Name: "fixture", Dir: "test/e2e/testdata/fixture"}

	YuniKornV3Build = Build{Name: "yunikorn-v3", Dir: YuniKornBuild.Dir, Env: []string{"GOAMD64=v3"}}
)

var strippedPIE = []string{"-buildmode=pie", bintest.Strip}

// Suite is what the end-to-end tests need, here or in a virtual machine.
var Suite = []Build{
	ProbeBuild, YuniKornBuild, YuniKornV3Build, FixtureBuild,
	{Name: "fixture-stripped", Dir: FixtureBuild.Dir, Flags: strippedPIE},
	{Name: "yunikorn-stripped", Dir: YuniKornBuild.Dir, Flags: strippedPIE},
	{Name: "stalls", Dir: "test/e2e/testdata/stalls", Flags: strippedPIE},
	{Name: "stress", Dir: "test/e2e/testdata/stress"},
	{Name: "pprof", Package: "cmd/pprof"},
	{Name: "batch", Dir: "examples/batch", Flags: []string{bintest.Strip}},
}

// Bin returns the path of a program that Main has built.
func Bin(name string) string { return filepath.Join(os.Getenv(binVariable), name) }

// Main builds the programs as the calling user and then calls run as root, which
// for any other user means running this executable again under sudo. It returns
// the exit code.
func Main(builds []Build, run func() int) int {
	code, err := buildAndRun(builds, run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func buildAndRun(builds []Build, run func() int) (int, error) {
	if os.Getenv(binVariable) == "" {
		dir, err := os.MkdirTemp("", "schedprobe")
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(dir)
		// Some tests run the programs as another user.
		if err := errors.Join(os.Chmod(dir, 0o755), os.Setenv(binVariable, dir), Compile(dir, builds)); err != nil {
			return 0, err
		}
	}
	if os.Geteuid() == 0 {
		return run(), nil
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	env := []string{"env", binVariable + "=" + os.Getenv(binVariable), "PATH=" + os.Getenv("PATH")}
	sudo := exec.Command("sudo", slices.Concat(env, []string{self}, os.Args[1:])...)
	sudo.Stdout, sudo.Stderr = os.Stdout, os.Stderr
	err = sudo.Run()
	if sudo.ProcessState == nil {
		return 0, fmt.Errorf("uprobes need root: %w", err)
	}
	return sudo.ProcessState.ExitCode(), nil
}

// Source returns the path of a file of the repository.
func Source(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..", "..", name)
}

// Compile builds programs into a directory. It adds env to the environment of each build.
func Compile(dir string, builds []Build, env ...string) error {
	for _, b := range builds {
		args := append([]string{"build", "-o", filepath.Join(dir, b.Name)}, b.Flags...)
		cmd := b.Toolchain.Command(append(args, cmp.Or(b.Package, "."))...)
		cmd.Dir = Source(b.Dir)
		cmd.Env = slices.Concat(cmd.Env, env, b.Env)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", b.Name, err, out)
		}
	}
	return nil
}
