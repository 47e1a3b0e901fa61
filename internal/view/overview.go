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
func openingLine(h *cycle.Header, o *analyze.Overview) string {
	verb, period := "was", "Of these "
	if o.IsRecent {
		verb, period = "is", "Of the last "
	}
	state := "The scheduler " + verb + " " + stateText(h, o)
	if o.State == analyze.NoLoop {
		state = "The scheduling loop was not found, or could not be read"
	}
	return state + ". " + period + words.Duration(o.Split.Duration) + ": " + splitText(o)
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
		if b := o.Split.Blocker; b != nil {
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
	cycle.UseBinding:     "only binding",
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
	return cmp.Or(strings.Join(parts, ", "), "too short a time to divide")
}

var bindingAdvice = map[cycle.BindingCause]string{
	cycle.RateLimit: "Raise the QPS and the burst of the scheduler's API client",
	cycle.Permit:    "Ask the permit plugin what it waits for, such as the rest of a gang",
	cycle.Volume:    "Check the request's volume claims, and their provisioner",
	cycle.Device:    "Check the request's resource claims, and their driver",
	cycle.APIServer: "Check its health, its admission webhooks and the network to it",
}

// bindingWait says what some slow bindings wait for. Where the profile does not name that, the stack may.
func bindingWait(cause cycle.BindingCause, stack *cycle.Stack) string {
	if cause == cycle.OtherBindingCause && stack != nil {
		return hotspotText(&cycle.Hotspot{Cause: stack.Cause, Function: stack.Function})
	}
	return "waiting for " + words.BindingCause(cause)
}

func slowBindingsText(b *analyze.SlowBindings, isRecent bool) string {
	format := "Bindings were held up, %s: up to %s at once, with up to %s in flight. The oldest, of %s, had taken %s"
	if isRecent {
		format = "Bindings are held up, %s: %s of the %s in flight. The oldest, of %s, has taken %s"
	}
	text := fmt.Sprintf(format, bindingWait(b.Cause, b.Stack), words.Grouped(b.Count), words.Grouped(b.InFlight),
		b.Oldest, words.Age(b.Age))
	if advice := bindingAdvice[b.Cause]; advice != "" {
		text += ". " + advice
	}
	return text
}

// OpenBindings says how many bindings are in flight, and what the oldest waits for.
func OpenBindings(b *cycle.OpenBindings) string {
	return fmt.Sprintf("the binding of %s has been open for %s, %s; %s in flight",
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

func channelText(c *analyze.SlowChannel) string {
	text := fmt.Sprintf("The event handler fell behind: up to %s waited in the channel %s",
		words.Plural(c.Length, "event"), c.Name)
	if c.Carries != "" {
		text += " (" + oneLine(c.Carries) + ")"
	}
	text += ", the oldest for " + atLeast(c.Lag) + ". What they bring is not acted on until they are handled"
	if c.Reader != nil && c.Reader.Cause != cycle.Unknown {
		text += ". The handler was mostly " + hotspotText(c.Reader)
	}
	return text
}

func pendingText(h *cycle.Header, p *cycle.Pending) string {
	g := &p.Groups[0]
	text := counted(p.Requests, requestTerm(h)) + " pending at " + p.Time.Format(time.TimeOnly)
	which := words.Grouped(g.Count) + " of them " + words.Status(g.Status)
	if float64(g.Count) == p.Requests.Value {
		which = words.Status(g.Status)
	}
	text += fmt.Sprintf(", %s, such as %s for %s", which, g.Oldest, words.Age(g.Waited))
	if g.Reason != "" {
		return text + ": " + oneLine(g.Reason)
	}
	return text
}

func idleText(h *cycle.Header, o *analyze.Overview) string {
	return fmt.Sprintf("The scheduler was idle for these %s: no %s was pending, and nothing was in flight",
		words.Duration(o.Split.Duration), requestTerm(h))
}
