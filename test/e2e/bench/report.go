package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func reports() []measurement {
	return []measurement{
		{"report steady", func(b *bench) { reportSpeed(b, "steady") }},
		{"report too-large", func(b *bench) { reportSpeed(b, "too-large") }},
	}
}

// reportSpeed times probe report on a large file, which repeats 50 real cycles.
// Each repetition gives the requests new names.
func reportSpeed(b *bench, load string) {
	s := yunikorn(b, load, 100)
	p := rig.Trace(b, s.PID(), "--all", "--budget", "off", "--count", "50")
	p.Succeed()
	s.Kill()
	lines := strings.SplitAfter(p.Stdout.String(), "\n")
	header, cycles, summary := lines[0], strings.Join(lines[1:len(lines)-2], ""), lines[len(lines)-2]

	path := filepath.Join(rig.TempDir(b), "run.jsonl")
	read := func(size int) (seconds, peak float64) {
		file, err := os.Create(path)
		rig.Must(b, err)
		defer file.Close()
		w := bufio.NewWriter(file)
		fmt.Fprint(w, header)
		for round := range size / len(cycles) {
			fmt.Fprint(w, strings.ReplaceAll(cycles, "-exec-", fmt.Sprint("-", round, "-exec-")))
		}
		fmt.Fprint(w, summary)
		rig.Must(b, w.Flush())
		start := time.Now()
		report := rig.Probe{Process: rig.Start(b, exec.Command(rig.Bin("probe"), "report", path))}
		peak = report.Peak()
		report.Succeed()
		return time.Since(start).Seconds(), peak
	}
	small, _ := read(1e8)
	large, peak := read(1e9)
	judge("1 GB", exactly(large).in(" s", 1), "≤ 20 s", exactly(large).atMost(20))
	judge("peak resident memory", exactly(peak).in(" MB", 1e-6), "≤ 200 MB", exactly(peak).atMost(200e6))
	judge("ten times the cycles", exactly(large/small).in(" × as long", 1), "≤ 10 ×", exactly(large/small).atMost(10))
}
