package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// backlogBars is how many bars show the course of a backlog in a report.
const backlogBars = 40

// A series is one count of the backlog over time. Points that lack it are left out.
type series struct {
	label  string
	values []float64
	latest cycle.Figure
	peak   float64
}

func seriesOf(label string, trend analyze.BacklogTrend, bars int, of func(*cycle.Backlog) (int64, bool)) series {
	s := series{label: label}
	for _, point := range trend.Within(bars) {
		if n, known := of(&point); known {
			s.values, s.peak = append(s.values, float64(n)), max(s.peak, float64(n))
		}
	}
	if len(trend) > 0 {
		if n, known := of(&trend[len(trend)-1]); known {
			s.latest = cycle.Seen(n, 0)
		}
	}
	return s
}

func backlogOf(a *analyze.Assessment) section {
	s := section{Title: "Backlog", Table: tableOf("", "#at the end", "#highest", "over time")}
	if len(a.Backlog) == 0 {
		return s
	}
	s.Basis = fmt.Sprintf("about once a second, from %s to %s",
		a.Backlog[0].Time.Format(time.TimeOnly), a.Backlog[len(a.Backlog)-1].Time.Format(time.TimeOnly))
	var all []series
	for _, status := range cycle.Statuses {
		all = append(all, seriesOf(words.Status(status), a.Backlog, backlogBars, func(b *cycle.Backlog) (int64, bool) {
			n, known := b.Requests[status]
			return n, known
		}))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Backlog.Within(1)[0].Events)) {
		all = append(all, seriesOf("events in "+name, a.Backlog, backlogBars, func(b *cycle.Backlog) (int64, bool) {
			n, known := b.Events[name]
			return n, known
		}))
	}
	if !slices.ContainsFunc(all, func(one series) bool { return one.peak > 0 }) {
		return s
	}
	for _, one := range all {
		if len(one.values) > 0 {
			course := strings.ReplaceAll(spark(one.values), " ", "·")
			s.Table.add(one.label, count(one.latest), words.Grouped(int64(one.peak)), course)
		}
	}
	return s
}

func pendingOf(screen Screen, a *analyze.Assessment) section {
	s := section{Title: "Pending", Table: tableOf("#count", "stage", "#longest", "@such as", "reason")}
	if a.Overview == nil || a.Overview.Pending == nil {
		return s
	}
	p, shown := a.Overview.Pending, 0
	s.Basis = "at " + p.Time.Format(time.TimeOnly) + screen.hint("; probe pending lists them all")
	for i := range p.Groups {
		g := &p.Groups[i]
		s.Table.add(words.Grouped(g.Count), words.Status(g.Status), ageOrUnknown(g.Waited), g.Oldest, groupReason(g))
		shown += g.Count
	}
	if rest := int(p.Requests.Value) - shown; rest > 0 {
		s.Notes = []string{"and " + count(cycle.Seen(rest, p.Requests.Gaps)) + " more"}
	}
	return s
}

func ageOrUnknown(d time.Duration) string {
	if d == 0 {
		return "?"
	}
	return words.Age(d)
}

func groupReason(g *cycle.PendingGroup) string { return reasonText(g.Reason, g.Cause) }

// reasonText says why a request waits. It is empty if that is not known.
func reasonText(reason string, cause cycle.BindingCause) string {
	if cause != "" {
		return "waiting for " + words.BindingCause(cause)
	}
	return oneLine(reason)
}

func waitsOf(a *analyze.Assessment) section {
	s := section{Title: "Waits", Table: tableOf("stage", "#time", "#requests", "#p50", "#p99", "#longest")}
	if a.Summary == nil || a.Summary.Waits == nil || a.Summary.Waits.Total.Count == 0 {
		return s
	}
	w := a.Summary.Waits
	s.Basis = "of the " + words.Plural(w.Total.Count, requestTerm(a.Header)) + " that were seen to be " +
		boundTerm(a.Header)
	add := func(label string, l cycle.Lengths) {
		s.Table.add(label, words.Percent(float64(l.Sum)/float64(max(w.Total.Sum, 1))), words.Grouped(l.Count),
			words.Age(l.P50), words.Age(l.P99), words.Age(l.Longest))
	}
	add("whole wait", w.Total)
	for _, stage := range cycle.Stages {
		if l, ok := w.Stages[stage]; ok && len(w.Stages) > 1 {
			add(words.Stage(stage), l)
		}
	}
	if w.Coarse > 0 {
		s.Notes = append(s.Notes, words.Grouped(w.Coarse)+" of these waits may be up to a second too long, "+
			"since times of creation are known only to the second")
	}
	if w.Gaps != 0 {
		s.Notes = append(s.Notes, "others may have been bound too, because "+words.Gaps(w.Gaps))
	}
	return s
}

func bindingFailuresOf(a *analyze.Assessment) section {
	s := section{Title: "Failed bindings", Table: tableOf("#count", "@such as", "error")}
	if a.Summary == nil || a.Summary.Waits == nil {
		return s
	}
	for _, f := range a.Summary.Waits.Failures {
		s.Table.add(count(f.Count), f.Request, oneLine(f.Error))
	}
	return s.withLegend()
}

// inFlightLines says that some of the placed requests are not bound yet, if that is so.
func inFlightLines(sum *cycle.Summary) []string {
	if sum.Load == nil || sum.Load.Bindings == nil {
		return nil
	}
	open := &sum.Load.Bindings.Open
	if open.Age < cycle.SlowBinding {
		return nil
	}
	return []string{"some placed requests are not bound yet: " + OpenBindings(open)}
}
