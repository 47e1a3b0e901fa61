package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// verdict is a line under a headline, or nothing.
func (s Screen) verdict(lead, verdict string) string {
	if verdict == "" {
		return ""
	}
	return "  " + s.paint(bold, s.wrap(lead+cycle.Printable(verdict), "    ")) + "\n"
}

// A stack is drawn if it has this share of the time, with so many frames. JSON has them all.
const (
	notableStack = 0.15
	shownFrames  = 6
)

// leastCause is the share below which a cause is left out.
const leastCause = 0.005

// causes draws the split of a cycle's time, and its notable stacks.
func (s Screen) causes(d *cycle.Diagnosis, length time.Duration) string {
	share := func(t time.Duration) float64 { return float64(t) / float64(max(length, 1)) }
	if len(d.Causes) == 0 || d.Causes[cycle.Unknown] == length {
		return ""
	}
	isMinor := func(c cycle.Cause) bool { return share(d.Causes[c]) < leastCause }
	causes := slices.DeleteFunc(slices.Clone(cycle.Causes[:]), isMinor)
	slices.SortStableFunc(causes, func(a, b cycle.Cause) int { return cmp.Compare(d.Causes[b], d.Causes[a]) })
	var parts []string
	for _, c := range causes {
		parts = append(parts, words.Percent(share(d.Causes[c]))+" "+string(c))
	}
	text := "  " + s.wrap("time: "+strings.Join(parts, " · "), "  ") + "\n"
	for i := range d.Stacks {
		if stack := &d.Stacks[i]; share(stack.Time) >= notableStack {
			text += s.stack(words.Duration(stack.Time), stack, shownFrames)
		}
	}
	return text
}

func (s Screen) stack(when string, stack *cycle.Stack, frames int) string {
	title := words.Wait(stack.Cause, stack.RateLimited)
	if stack.Reason != "" {
		title += " (" + cycle.Printable(stack.Reason) + ")"
	}
	if stack.Worker {
		title += ", on a worker"
	}
	text := padLeft(when, timeColumn) + gap + s.paint(yellow, title) + "\n"
	if stack.RateLimited {
		text += s.frames(limiterOf(&stack.Trace), 1)
	}
	text += s.frames(&stack.Trace, frames)
	related := func(when, title string, t *cycle.Trace) {
		text += padLeft(when, timeColumn) + gap + s.paint(yellow, title) + "\n" + s.frames(t, frames)
	}
	for i := range stack.HeldBy {
		if h := &stack.HeldBy[i]; h.Candidate {
			related("", candidateTitle(h), &h.Trace)
		} else if float64(h.Time) >= notableStack*float64(stack.Time) {
			related(words.Duration(h.Time), "the lock was held by", &h.Trace)
		}
	}
	for i := range stack.AlsoWaiting {
		g := &stack.AlsoWaiting[i]
		related("", "also waiting for it: "+groupTitle(g), &g.Trace)
	}
	if stack.WokenBy != nil && !stack.AwaitsMutex() {
		related("", "woken by", stack.WokenBy)
	}
	return text
}

// limiterOf returns the part of a trace that begins at its rate limiter, which lies far inside the function to blame.
func limiterOf(t *cycle.Trace) *cycle.Trace {
	isLimiter := func(f cycle.Frame) bool { return strings.Contains(f.Function, "Limiter") }
	return &cycle.Trace{Frames: t.Frames[max(slices.IndexFunc(t.Frames, isLimiter), 0):]}
}

func groupTitle(g *cycle.GoroutineGroup) string {
	return words.Plural(g.Goroutines, "goroutine") + ", " + cmp.Or(cycle.Printable(g.Reason), words.Cause(g.Cause))
}

func candidateTitle(h *cycle.Holder) string {
	title := "a candidate for its holder: " + groupTitle(&h.GoroutineGroup)
	if h.Still > 0 {
		title += ", not seen to move for " + words.Duration(h.Still)
	}
	return title
}

// frames begins one call inside the function to blame, which says what that was waiting in.
func (s Screen) frames(t *cycle.Trace, most int) string {
	first := max(slices.IndexFunc(t.Frames, func(f cycle.Frame) bool { return f.Function == t.Function })-1, 0)
	frames, width := t.Frames[first:min(first+most, len(t.Frames))], 0
	for _, f := range frames {
		width = max(width, ansi.StringWidth(cycle.Printable(cycle.ShortName(f.Function))))
	}
	var b strings.Builder
	indent := strings.Repeat(" ", timeColumn+2*len(gap))
	for _, f := range frames {
		function := padRight(cycle.Printable(cycle.ShortName(f.Function)), min(width, 60))
		line := indent + function + gap + s.paint(faint, cycle.Printable(f.Place()))
		b.WriteString(ansi.Truncate(line, s.width(), cycle.Cut) + "\n")
	}
	if first+len(frames) < len(t.Frames) || t.Truncated {
		b.WriteString(indent + cycle.Cut + "\n")
	}
	return b.String()
}

// Stuck implements cycle.Output.
func (t *Tree) Stuck(stuck *cycle.Stuck) error {
	_, err := fmt.Fprintln(t.out, t.screen.stuck(stuck))
	return err
}

func stuckHeadline(stuck *cycle.Stuck) string {
	if stuck.Number == nil {
		return "a cycle whose start was not seen has been stuck for at least " + words.Duration(stuck.Age)
	}
	return fmt.Sprintf("cycle %d is stuck, for %s so far", *stuck.Number, words.Duration(stuck.Age))
}

// stuck draws a cycle that has not ended: its open spans, and where it is.
func (s Screen) stuck(stuck *cycle.Stuck) string {
	text := s.paint(red, s.wrap(stuckHeadline(stuck), "  ")) + "\n"
	text += s.verdict("stuck because: ", stuck.Verdict) + s.layOut(rowsOf(stuck.Root))
	if stuck.Stack != nil {
		text += s.stack("now", stuck.Stack, 4*shownFrames)
	}
	return text
}
