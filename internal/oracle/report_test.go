package oracle

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view"
)

func (r *run) assess() (*analyze.Assessment, error) {
	report := &analyze.Report{}
	if err := r.replay(report); err != nil {
		return nil, err
	}
	return report.Assess(), nil
}

// checkReport checks the report's findings and its text. The figures that it takes
// from the breakdown are left to checkBreakdown.
func (ck *checker) checkReport() error {
	a, err := ck.assess()
	if err != nil {
		return err
	}
	text := view.Screen{}.Report(a)
	ck.shown = append(ck.shown, text)
	cycles := ck.all.total(rootKind, "").calls
	ck.figure("cycles", label{"report"}, a.Cycles(), cycles)
	if strings.Contains(text, "kept every cycle") {
		ck.denial("report", label{"it kept every cycle"}, float64(len(ck.cycles)) < cycles.least)
	}
	for _, f := range a.Findings {
		switch {
		case f.Slow != nil && f.Slow.Count.Kind == cycle.Exact && f.Slow.Count.Value == 0:
			ck.denial("slow cycles", nil, ck.all.slowCycles(f.Slow.Threshold, never).least > 0)
		case f.Slow != nil:
			ck.figure("slow cycles", nil, f.Slow.Count, ck.all.slowCycles(f.Slow.Threshold, never))
		case f.Kind == analyze.IdleFinding:
			ck.denial("report", label{"idle"}, cycles.least > 0)
		}
	}
	isCoverage := func(f analyze.Finding) bool { return f.Kind == analyze.CoverageFinding }
	if !slices.ContainsFunc(a.Findings, isCoverage) {
		ck.denial("report", label{"no finding on coverage"}, float64(a.Summary.Cycles) < cycles.least)
	}
	return nil
}

// checkKeptBreakdown checks the rankings of a filtered recording. It passes on only the even-numbered cycles.
func (ck *checker) checkKeptBreakdown() error {
	header := *ck.header
	header.Filter = &cycle.Keep{}
	report, chosen := &analyze.Report{}, newPeriod()
	if err := report.Header(&header); err != nil {
		return err
	}
	for _, c := range ck.cycles {
		truth := ck.truth.cycleAt(c.Start.Time)
		if truth == nil || c.Number%2 == 1 {
			continue
		}
		chosen.cycles = append(chosen.cycles, truth)
		chosen.add(truth.root, c.Root.Ended == "")
		if err := report.Cycle(c); err != nil {
			return err
		}
	}
	b := report.Assess().Breakdown
	equal(ck.score, "ranking of kept cycles", nil, b.OfKept, true)
	for _, r := range b.Rankings {
		for _, c := range r.Consumers[:min(len(r.Consumers), checkedConsumers)] {
			if isWhole(c.Name) && c.Seen > 0 {
				truth := chosen.total(kind{r.Level, c.Phase}, c.Name)
				ck.figure("ranking of kept cycles", label{r.Level, c.Name}, c.Calls, truth.calls)
			}
		}
	}
	return nil
}
