package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// requestTerm is what the scheduler's users call a request, such as "pod".
func requestTerm(h *cycle.Header) string {
	if h.Levels.Request == "" {
		return "request"
	}
	return term(h, h.Levels.Request)
}

// openingLine says in one line how the scheduler spends its time.
// The assessment must have an overview.
func openingLine(a *analyze.Assessment) string {
	o := a.Overview
	verb, period := "was", "How it spent these "
	if o.IsRecent {
		verb, period = "is", "How it spent the last "
	}
	state := "The scheduler " + verb + " " + stateText(a.Header, o)
	if o.Strain != nil {
		state += ", and slowed by " + strainNames[o.Strain.Kind]
	}
	if o.State == analyze.NoLoop {
		state = "The scheduling loop was not found, or could not be read"
	}
	return state + ". " + period + words.Duration(o.Split.Duration) + ": " + splitText(o)
}

var strainNames = map[analyze.StrainKind]string{
	analyze.Collector: "garbage collection", analyze.Throttling: "its CPU limit", analyze.Steal: "CPU steal",
}

func stateText(h *cycle.Header, o *analyze.Overview) string {
	switch o.State {
	case analyze.Idle:
		return "idle, with nothing pending"
	case analyze.KeepingUp:
		return "busy only part of the time, and keeping up"
	case analyze.Unplaced:
		return "waiting, with " + words.Plural(o.Backlog.Waiting(), requestTerm(h)) + " pending"
	case analyze.Blocked:
		if b := o.Split.Blocker; b != nil && o.Strain == nil {
			return "blocked, mostly " + hotspotText(b)
		}
		return "blocked"
	case analyze.ShortOfCPU:
		return "short of CPU"
	case analyze.HeldInBinding:
		return "held up in binding, by " + words.BindingCause(o.Bindings[0].Cause)
	case analyze.BehindOnEvents:
		return "behind on its events, by " + atLeast(o.Channel.Lag)
	case analyze.Stopped:
		return "stopped, by a signal or a debugger"
	case analyze.AwaitsWork:
		return "mostly waiting for work"
	default:
		return "busy"
	}
}

func atLeast(d time.Duration) string { return length(cycle.Seen(float64(d), cycle.BeforeAttach)) }

func hotspotText(h *cycle.Hotspot) string {
	if h.Function == "" {
		return words.Cause(h.Cause)
	}
	return words.Wait(h.Cause, h.RateLimited) + " in " + cycle.ShortName(h.Function)
}

var useTexts = map[cycle.Use]string{
	cycle.UseRunning:     "running",
	cycle.UseCPUWait:     "waiting for a CPU",
	cycle.UseBlocked:     "blocked",
	cycle.UseSlowBinding: "waiting for slow bindings",
	cycle.UseEvents:      "waiting for events to be handled",
	cycle.UseBinding:     "waiting for bindings to finish",
	cycle.UseUnplaced:    "waiting with requests pending",
	cycle.UseIdle:        "with nothing to do",
	cycle.UseNoWork:      "waiting for work",
	cycle.UseStopped:     "stopped",
	cycle.UseUnknown:     "not known",
}

// splitText gives the largest share first. Each is an estimate, from looks at the scheduler.
func splitText(o *analyze.Overview) string {
	uses := slices.Clone(cycle.Uses[:])
	slices.SortStableFunc(uses, func(a, b cycle.Use) int { return cmp.Compare(o.Share(b), o.Share(a)) })
	var parts []string
	for _, use := range uses {
		if percent := math.Round(100 * o.Share(use)); percent >= 1 {
			parts = append(parts, approximate(true, words.Grouped(int(percent))+"% "+useTexts[use]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "too short a time to tell")
}

// bindingWait says what some slow bindings wait for. Where the profile does not name that, the stack may.
func bindingWait(cause cycle.BindingCause, stack *cycle.Stack) string {
	if cause == cycle.OtherBindingCause && stack != nil {
		return hotspotText(&cycle.Hotspot{Cause: stack.Cause, Function: stack.Function})
	}
	return "waiting for " + words.BindingCause(cause)
}

// OpenBindings says how many bindings are in flight, and what the oldest waits for.
func OpenBindings(b *cycle.OpenBindings) string {
	return fmt.Sprintf("the binding of %s has been open for %s, %s (%s in flight)",
		b.Oldest, words.Age(b.Age), bindingWait(b.Cause, b.Slow[b.Cause].Stack), counted(b.InFlight, "binding"))
}

// Overdue implements cycle.Output.
func (t *Tree) Overdue(b *cycle.OpenBindings) error {
	s := t.screen
	text := s.paint(red, s.wrap(cycle.Printable(OpenBindings(b)), "  ")) + "\n"
	if stack := b.Slow[b.Cause].Stack; stack != nil {
		text += s.stack("now", stack, 2*shownFrames)
	}
	_, err := fmt.Fprintln(t.out, text)
	return err
}
