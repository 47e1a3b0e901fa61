package view

import (
	"fmt"
	"strconv"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

func strainFinding(s *analyze.Strain) (st statement) {
	period := " in these " + words.Duration(s.Use.Duration)
	switch s.Kind {
	case analyze.Collector:
		st.headline = "Garbage collection took " + share(s.Figure()) + " of the scheduler's CPU time" + period
		st.advice = heapAdvice(s.Process.Heap)
		if heap := s.Process.Heap; heap != nil {
			st.because("The live heap is " + heapText(heap))
		}
	case analyze.Throttling:
		st.headline = "The scheduler was throttled by its CPU limit"
		st.because(fmt.Sprintf("Its CPU quota%s ran out in %s of %s%s", quotaText(s.Process),
			words.Grouped(s.Use.ThrottledPeriods), words.Plural(s.Use.Periods, "period"), period))
		st.advice = "Raise or remove its CPU limit"
	default:
		st.headline = "A hypervisor withheld " + share(s.Figure()) + " of the CPU time that this machine wanted"
		st.because("That is the machine's CPU steal" + period)
		st.advice = "Move the scheduler to a machine whose CPUs are not shared"
	}
	return st
}

func quotaText(p *cycle.ProcessLoad) string {
	switch p.Quota {
	case 0:
		return ""
	case 1:
		return " of 1 core"
	default:
		return " of " + words.Number(p.Quota) + " cores"
	}
}

func mebibytes(bytes uint64) string { return words.Number(float64(bytes)/(1<<20)) + " MiB" }

func heapText(h *cycle.Heap) string {
	text := mebibytes(h.Live)
	if h.Limit > 0 {
		text += " of a GOMEMLIMIT of " + mebibytes(h.Limit)
	}
	return text
}

func heapAdvice(h *cycle.Heap) string {
	switch {
	case h == nil:
		return "Check GOGC and GOMEMLIMIT"
	case analyze.IsNearLimit(h):
		return "Raise GOMEMLIMIT to at least twice the live heap, and the container's memory with it"
	case h.Percent < 0:
		return "Find what forces the collections, since GOGC is off"
	default:
		return "Raise GOGC from " + strconv.Itoa(h.Percent) + ", or find what allocates or forces the collections"
	}
}

func goroutinesFinding(g *cycle.Goroutines) statement {
	first := g.Creators[0]
	return statement{
		headline: "The scheduler has " + counted(g.Count, "goroutine"),
		evidence: []string{
			"It had " + count(g.First) + " when tracing began",
			cycle.ShortName(first.Function) + " started " + count(cycle.Seen(first.Count, g.Count.Gaps)) + " of them",
		},
		advice: "Find out what those goroutines wait for, such as a peer that does not answer",
	}
}

var strainTitles = map[analyze.StrainKind]string{
	analyze.Collector:  "CPU time in garbage collection",
	analyze.Throttling: "periods in which its CPU quota ran out",
	analyze.Steal:      "the machine's CPU time that a hypervisor withheld",
}

func shiftTitle(s *analyze.Shift) string {
	if s.Strain != "" {
		return strainTitles[s.Strain]
	}
	return "time in cycles " + words.Cause(s.Cause)
}

var strainLeads = map[analyze.StrainKind]string{
	analyze.Collector: "Garbage collection", analyze.Throttling: "CPU throttling", analyze.Steal: "CPU steal",
}

// shiftLead begins a diff in which every step has changed for one reason.
func (s Screen) shiftLead(a, b *analyze.Assessment, shift *analyze.Shift) section {
	change := share(shift.Before) + " → " + share(shift.After)
	lead := section{Title: capitalized(words.Cause(shift.Cause)) + ": " + change + " of the time in cycles"}
	if shift.Strain != "" {
		lead.Title = strainLeads[shift.Strain] + ": " + change + " of " + strainWholes[shift.Strain]
	}
	worse, side := a, "Before: "
	if shift.Rose() {
		worse, side = b, "After: "
	}
	for i := range worse.Findings {
		f := &worse.Findings[i]
		isOfStrain := f.Strain != nil && f.Strain.Kind == shift.Strain
		isOfCause := f.Wait != nil && f.Wait.Cause == shift.Cause
		if isOfStrain || isOfCause {
			lead.Lines = append(lead.Lines, side+s.finding(worse, f).paragraph())
		}
	}
	lead.Lines = append(lead.Lines, "This slows whichever step it falls in, so the steps below may not be at fault.")
	return lead
}

var strainWholes = map[analyze.StrainKind]string{
	analyze.Collector: "the CPU time", analyze.Throttling: "the quota's periods",
	analyze.Steal: "the machine's CPU time",
}

// shiftsOf compares the causes, and the process as a whole.
func shiftsOf(a, b *analyze.Assessment, d *analyze.Diff) section {
	t := tableOf("", "#before", "#after", "")
	for i := range d.Shifts {
		s, mark := &d.Shifts[i], ""
		if s.Changed {
			mark = "changed"
		}
		if max(s.Before.Value, s.After.Value) >= leastCause {
			t.add(shiftTitle(s), share(s.Before), share(s.After), mark)
		}
	}
	if x, y := a.Process(), b.Process(); x != nil && y != nil {
		if x.Heap != nil && y.Heap != nil {
			t.add("live heap", heapText(x.Heap), heapText(y.Heap), "")
		}
		if x.Goroutines != nil && y.Goroutines != nil {
			t.add("goroutines", count(x.Goroutines.Count), count(y.Goroutines.Count), "")
		}
	}
	return section{Title: "Causes of the time in cycles, and the process as a whole", Table: t}.withLegend()
}

// processLines are for a report's totals.
func processLines(p *cycle.ProcessLoad) (lines []string) {
	if p == nil {
		return nil
	}
	text := "the process used " + words.Number(p.Whole.CPU.Seconds()/p.Whole.Duration.Seconds()) + " cores"
	if p.Quota > 0 {
		text += ", with a quota" + quotaText(p)
	}
	if p.Heap != nil {
		text += "; its live heap is " + heapText(p.Heap)
	}
	if p.Goroutines != nil {
		text += "; it has " + counted(p.Goroutines.Count, "goroutine")
	}
	return []string{text}
}
