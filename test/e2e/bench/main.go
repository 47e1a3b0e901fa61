// Command bench measures what probe costs a real scheduler, and prints each figure
// beside its target. docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var (
	only     = flag.String("run", "", "measure only what matches this regular expression")
	duration = flag.Duration("time", 30*time.Second, "how long to measure each load")
)

// A measure is one part of the benchmark.
type measure struct {
	name string
	run  func(*bench)
}

func main() {
	flag.Parse()
	os.Exit(rig.Main(append(stallBuilds, rig.ProbeBuild, rig.YuniKornBuild, rig.KubeBuild), func() int {
		wanted, err := regexp.Compile(*only)
		if err != nil {
			fmt.Fprintln(os.Stderr, "-run:", err)
			return 2
		}
		code := 0
		for _, m := range slices.Concat(slowdowns(), spanCosts(), answers(), footprints(), kubeMeasures(), causes(), reports()) {
			if wanted.MatchString(m.name) && !m.take() {
				code = 1
			}
		}
		return code
	}))
}

// A bench is to a measure what testing.T is to a test.
type bench struct{ cleanups []func() }

type failure string

func (*bench) Helper()            {}
func (*bench) Fatal(args ...any)  { panic(failure(fmt.Sprint(args...))) }
func (b *bench) Cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

// take reports whether the measure could be taken. A missed target is a result.
func (m measure) take() (ok bool) {
	b := &bench{}
	defer func() {
		for _, f := range slices.Backward(b.cleanups) {
			f()
		}
		if why := recover(); why != nil {
			fmt.Println("  FAILED:", why)
		}
	}()
	fmt.Println(m.name)
	m.run(b)
	return true
}

// show prints a figure that has no target.
func show(what, figure string) { fmt.Printf("  %-38s %s\n", what, figure) }

// judge prints a figure with its target.
func judge(what, figure, target string, v verdict) {
	show(what, fmt.Sprintf("%-30s %-12s %s", figure, v, target))
}

// yunikorn starts the example, and returns once its load is under way.
func yunikorn(b *bench, load string, nodes int, more ...string) *rig.Scheduler {
	s := rig.YuniKorn(b, append(strings.Fields(fmt.Sprint("--load ", load, " --nodes ", nodes)), more...)...)
	s.Run(3, time.Second)
	s.Do("resume")
	return s
}

var clusterSizes = []int{100, 5000}
