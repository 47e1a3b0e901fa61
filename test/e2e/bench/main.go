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
	with     = flag.String("with", "", "more flags for probe, where a slowdown is measured")
)

// A measurement is one part of the benchmark.
type measurement struct {
	name string
	run  func(*bench)
}

func main() {
	flag.Parse()
	builds := []rig.Build{stallsBuild, strippedYuniKornBuild, rig.ProbeBuild, rig.YuniKornBuild, rig.KubeBuild}
	os.Exit(rig.Main(builds, func() int {
		wanted, err := regexp.Compile(*only)
		if err != nil {
			fmt.Fprintln(os.Stderr, "-run:", err)
			return 2
		}
		code := 0
		all := slices.Concat(
			slowdowns(), disarmings(), spanCosts(), answers(), footprints(), kubeMeasurements(),
			batchMeasurements(), causes(), culprits(), reports())
		for _, m := range all {
			if wanted.MatchString(m.name) && !m.take() {
				code = 1
			}
		}
		return code
	}))
}

type bench = rig.Runner

// take runs the measurement, and reports whether it finished. Missing a target is not a failure.
func (m measurement) take() bool {
	fmt.Println(m.name)
	return rig.Try(m.run)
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
