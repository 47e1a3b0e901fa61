package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// StoppedVerdict is the verdict on a cycle that is stuck because its process does not run.
const StoppedVerdict = "the process is stopped, by a signal or a debugger"

// Verdict says in one line why a cycle was slow, or why it is stuck.
func Verdict(root *cycle.Span, d *cycle.Diagnosis) string {
	v := analyze.NewVerdict(root, d)
	return mainCause(v) + probeShareText(v)
}

// probeShareText continues a verdict, if the probes took a notable part of the cycle.
func probeShareText(v *analyze.Verdict) string {
	if v.ProbeShare == 0 {
		return ""
	}
	return "; the probes themselves took about " + words.Percent(v.ProbeShare)
}

func mainCause(v *analyze.Verdict) string {
	if wait := v.MainWait(); wait != nil {
		if v.IsWorkStretched() {
			return workText(v.Work, "one slow call") + "; " + words.Percent(wait.Share) + " " + words.Cause(wait.Cause)
		}
		text := causeText(wait)
		if v.Work != nil && v.Work.Name != "" {
			text += " (" + v.Work.Title() + " " + v.Work.Name + ")"
		}
		return text + culpritText(wait)
	}
	if v.Work == nil {
		return causesAlone(v) + earlierFocusText(v)
	}
	text := workText(v.Work, "one slow call")
	if function := v.MainFunction(); function != nil {
		text += "; mostly running in " + focusText(function)
	} else if v.Focus != nil && v.Focus.Share >= notableStack {
		text += "; " + words.Percent(v.Focus.Share) + " running in " + focusText(v.Focus)
	}
	switch wait := v.SideWait(); {
	case wait == nil:
	case wait.Cause == cycle.CPUWait: // Where it loses its CPU is chance.
		text += "; at least " + words.Percent(wait.Share) + " " + words.Cause(wait.Cause)
	default:
		text += "; at least " + causeText(wait) + culpritText(wait)
	}
	return text
}

// causesAlone is the verdict where neither a wait nor a span has most of the time.
func causesAlone(v *analyze.Verdict) string {
	if len(v.Causes) == 0 {
		return "no evidence: it was not sampled, and no span stands out"
	}
	describe := func(c *analyze.CauseShare) string {
		if c.Cause == cycle.Running && v.Focus != nil && v.Focus.Function != c.SoleFunction() {
			return words.Percent(c.Share) + " running, mostly in " + focusText(v.Focus)
		}
		return causeText(c) + culpritText(c)
	}
	text := describe(&v.Causes[0])
	if v.Causes[0].Share >= 0.5 {
		return text
	}
	if len(v.Causes) > 1 && v.Causes[1].Share >= 0.1 {
		text += ", " + describe(&v.Causes[1])
	}
	if v.Sampled < 0.75 {
		return "thin evidence: only " + words.Percent(v.Sampled) + " was sampled; " + text
	}
	return "no single cause: " + text
}

// earlierFocusText continues a verdict that has neither a span nor a stack to name for its running.
func earlierFocusText(v *analyze.Verdict) string {
	if v.EarlierFocus == "" || len(v.Causes) == 0 || v.Causes[0].Cause != cycle.Running {
		return ""
	}
	return "; no running stack was sampled, but an earlier long cycle ran mostly in " +
		cycle.NameInPackage(v.EarlierFocus)
}

// causeText gives each function its own share, unless one has nearly all of the cause.
func causeText(c *analyze.CauseShare) string {
	text := words.Percent(c.Share) + " " + words.Wait(c.Cause, c.RateLimited)
	if function := c.SoleFunction(); function != "" {
		return text + " in " + cycle.ShortName(function)
	}
	if len(c.Functions) > 0 {
		text += " (" + functionShares(c.Functions) + ")"
	}
	return text
}

// focusText keeps a method's package, which often names its plugin.
func focusText(f *analyze.Focus) string {
	if len(f.Callees) == 0 {
		return cycle.NameInPackage(f.Function)
	}
	return cycle.NameInPackage(f.Function) + " (" + functionShares(f.Callees) + ")"
}

// culpritText continues a sentence about a wait with whom it was for, if that is known.
func culpritText(c *analyze.CauseShare) string {
	var parts []string
	for _, h := range c.HeldBy {
		parts = append(parts, cycle.ShortName(h.Function)+" for "+words.Percent(h.Share))
	}
	text := ""
	switch {
	case len(parts) > 0:
		text = ", held by " + words.List(parts)
	case c.WokenBy != "":
		text = ", until woken by " + cycle.ShortName(c.WokenBy)
	}
	return text + candidatesText(c.Candidates)
}

func candidatesText(candidates []cycle.Holder) string {
	var names []string
	for _, c := range candidates {
		name := cycle.ShortName(c.Function)
		if c.Deadlock {
			const format = "; likely a deadlock with %s, which seems to hold that lock and waits for one in turn: " +
				"neither has been seen to move for %s"
			return fmt.Sprintf(format, name, words.Duration(c.Still))
		}
		names = append(names, name+" ("+words.Cause(c.Cause)+")")
	}
	if len(names) == 0 {
		return ""
	}
	return "; candidates for its holder: " + words.List(names)
}

func functionShares(functions []analyze.FunctionShare) string {
	var parts []string
	for _, f := range functions {
		parts = append(parts, words.Percent(f.Share)+" in "+cycle.ShortName(f.Function))
	}
	return strings.Join(parts, ", ")
}

// workText tells many calls from a single one, for which it is given the words.
func workText(w *analyze.Work, oneCall string) string {
	what := strings.TrimSpace(w.Title() + " " + w.Name)
	calls := words.Grouped(w.Calls)
	switch {
	case w.Calls <= 1:
		what = oneCall + " of " + what
	case 2*w.Longest > w.Time:
		what = fmt.Sprintf("%s calls of %s, of which one took %s", calls, what, words.Duration(w.Longest))
	default:
		what = fmt.Sprintf("%s calls of %s at %s each", calls, what, words.Duration(w.Time/time.Duration(w.Calls)))
	}
	hasOwner := len(w.Owners) > 0 && w.Owners[0] != w.Name && w.Owners[0] != w.Phase
	if hasOwner {
		what += ", for " + w.Owners[0]
	}
	if w.Info != "" && w.OwnerSucceeded && hasOwner {
		what += ", which met refusals (" + oneLine(w.Info) + ") and then succeeded"
	} else if w.Info != "" {
		what += ": " + oneLine(w.Info)
	}
	return words.Percent(w.Share) + " in " + what
}

// explain returns a cycle's verdict or, if it was not slow, what its spans say.
func explain(c *cycle.Cycle) string {
	if c.Verdict != "" {
		return c.Verdict
	}
	if v := analyze.NewVerdict(c.Root, &c.Diagnosis); v.Work != nil {
		return workText(v.Work, "one call") + probeShareText(v)
	}
	return ""
}
