package view

// These findings say what waits in the scheduler: requests, bindings and events.

import (
	"fmt"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// holdFinding says who keeps room that requests may be waiting for.
func holdFinding(h *cycle.Hold) statement {
	st := statement{headline: "While requests wait, room is held by " + h.What, advice: oneLine(h.Advice)}
	var owners []string
	named := 0
	for _, o := range h.Owners {
		named += o.Count
		owners = append(owners, words.Grouped(o.Count)+" for "+strings.Join(o.Names, " in "))
		st.names = append(st.names, o.Names...)
	}
	if rest := int(h.Count.Value) - named; rest > 0 {
		owners = append(owners, words.Grouped(rest)+" for others")
	}
	text := "The number of " + h.What + " is " + count(h.Count)
	if len(owners) > 0 {
		text += ": " + words.List(owners)
	}
	st.because(text)
	return st
}

func holdLines(holds []cycle.Hold) (lines []string) {
	for i := range holds {
		lines = append(lines, holdFinding(&holds[i]).paragraph())
	}
	return lines
}

func failedBindingsFinding(b *cycle.FailedBindings) statement {
	st := statement{headline: counted(b.Count, "binding") + " failed"}
	if b.Request != "" {
		st.because("The latest was the binding of " + b.Request)
		st.names = []string{b.Request}
	}
	if b.Error != "" {
		st.becauseOf("Error", b.Error)
		st.advice = "Fix what the error names"
	}
	return st
}

func slowBindingsFinding(b *analyze.SlowBindings, isRecent bool) statement {
	slow, all := words.Grouped(b.Count), words.Grouped(b.InFlight)
	headline, verb := "Bindings were held up, ", "had"
	extent := "At the worst, that affected " + slow + " at once, with up to " + all + " in flight"
	if isRecent {
		headline, verb = "Bindings are held up, ", "has"
		extent = "That affects " + slow + " of the " + all + " in flight"
	}
	return statement{
		headline: headline + bindingWait(b.Cause, b.Stack),
		evidence: []string{
			extent, fmt.Sprintf("The oldest, the binding of %s, %s taken %s", b.Oldest, verb, words.Age(b.Age)),
		},
		advice: bindingAdvice[b.Cause],
		names:  []string{b.Oldest},
	}
}

func channelFinding(c *analyze.SlowChannel) statement {
	st := statement{
		headline: "The event handler fell behind by " + atLeast(c.Lag),
		advice:   "Look at what holds the handler up, and at what sends so many events",
	}
	channel := c.Name
	if c.Carries != "" {
		channel += " (" + oneLine(c.Carries) + ")"
	}
	st.because("Up to " + words.Plural(c.Length, "event") + " waited in the channel " + channel)
	st.because("The scheduler cannot act on an event until it is handled")
	if c.Reader != nil && c.Reader.Cause != cycle.Unknown {
		st.because("The handler was mostly " + hotspotText(c.Reader))
	}
	return st
}

// pendingFinding describes the largest group of the pending requests.
func (s Screen) pendingFinding(h *cycle.Header, p *cycle.Pending) statement {
	g := &p.Groups[0]
	st := statement{
		headline: counted(p.Requests, requestTerm(h)) + " " + wasOrWere(int(p.Requests.Value)) + " pending at " +
			p.Time.Format(time.TimeOnly),
		advice: "Look up a name to see what it has waited for" +
			s.hint(" (probe why NAME; probe pending lists them all)"),
		names: []string{g.Oldest},
	}
	which := words.Grouped(g.Count) + " of them " + wasOrWere(g.Count)
	if p.Requests == cycle.Seen(g.Count, 0) {
		which = "Each was"
	}
	if g.Reason == "" {
		st.because(which + " " + words.Status(g.Status))
	}
	st.becauseOf(which+" "+words.Status(g.Status), g.Reason)
	if g.Waited > 0 {
		st.because("The oldest of those, " + g.Oldest + ", had waited " + words.Age(g.Waited))
	} else {
		st.because("One of those is " + g.Oldest)
	}
	return st
}

func wasOrWere(n int) string {
	if n == 1 {
		return "was"
	}
	return "were"
}

func (s Screen) repeatFinding(r *cycle.Repeat) statement {
	who := r.Request
	if r.Owner != "" {
		who += " of " + r.Owner
	}
	st := statement{
		headline: fmt.Sprintf("No progress: %s was refused in %s over %s",
			who, counted(r.Cycles, "cycle"), words.Duration(r.To.Sub(r.From.Time))),
		advice: s.refusalAdvice(),
		names:  []string{r.Request, r.Owner},
	}
	st.becauseOf("Latest reason", r.Reason)
	if others := r.Requests - 1; others > 0 {
		st.because(words.Plural(others, "more request") + " like it " + wasOrWere(others) + " refused again and again")
	}
	return st
}

func idleFinding(h *cycle.Header, o *analyze.Overview) statement {
	what := requestTerm(h)
	return statement{
		headline: "The scheduler was idle for these " + words.Duration(o.Split.Duration),
		evidence: []string{"No " + what + " was pending, and nothing was in flight"},
		advice: "If a " + what + " waits all the same, check that it asks for this scheduler, " +
			"and that this replica is the leader",
	}
}
