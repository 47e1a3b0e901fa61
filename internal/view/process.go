package view

import (
	"fmt"
	"strconv"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

func strainText(s *analyze.Strain) string {
	period := "these " + words.Duration(s.Use.Duration)
	switch s.Kind {
	case analyze.Collector:
		const format = "Garbage collection took %s of the scheduler's CPU time in %s. %s"
		return fmt.Sprintf(format, share(s.Figure()), period, heapAdvice(s.Process.Heap))
	case analyze.Throttling:
		const format = "The scheduler was throttled: in %s, its CPU quota%s ran out in %s of %s. " +
			"Raise or remove its CPU limit"
		return fmt.Sprintf(format, period, quotaText(s.Process), words.Grouped(s.Use.ThrottledPeriods),
			words.Plural(s.Use.Periods, "period"))
	default:
		const format = "A hypervisor withheld %s of the CPU time that this machine wanted in %s. " +
			"Move the scheduler to a machine whose CPUs are not shared"
		return fmt.Sprintf(format, share(s.Figure()), period)
	}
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
		return "The live heap is " + heapText(h) + ": raise that limit, and the container's memory with it"
	case h.Percent < 0:
		return "The live heap is " + heapText(h) + ", and GOGC is off: find what forces the collections"
	default:
		return "The live heap is " + heapText(h) + ": raise GOGC from " + strconv.Itoa(h.Percent) +
			", or find what allocates or forces the collections"
	}
}

func goroutinesText(g *cycle.Goroutines) string {
	const format = "The scheduler has %s, and had %s at the attach. %s started %s of them: find out what those wait for"
	first := g.Creators[0]
	return fmt.Sprintf(format, counted(g.Count, "goroutine"), count(g.First), cycle.ShortName(first.Function),
		count(cycle.Seen(first.Count, g.Count.Gaps)))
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
func shiftLead(a, b *analyze.Assessment, s *analyze.Shift) section {
	change := share(s.Before) + " → " + share(s.After)
	lead := section{Title: capitalized(words.Cause(s.Cause)) + ": " + change + " of the time in cycles"}
	if s.Strain != "" {
		lead.Title = strainLeads[s.Strain] + ": " + change + " of " + strainWholes[s.Strain]
	}
	worse, side := a, "Before: "
	if s.Rose() {
		worse, side = b, "After: "
	}
	for i := range worse.Findings {
		f := &worse.Findings[i]
		if f.Strain != nil && f.Strain.Kind == s.Strain || f.Wait != nil && f.Wait.Cause == s.Cause {
			lead.Lines = append(lead.Lines, side+findingText(worse, f)+".")
		}
	}
	lead.Lines = append(lead.Lines, "That changes the time of whichever step it falls in, so no step need be to blame.")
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
	return section{Title: "Causes, and the process", Table: t}.withLegend()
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
