package view

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// No advice holds a name from the target, since a reader may paste a command from it into a shell.

var bindingAdvice = map[cycle.BindingCause]string{
	cycle.RateLimit: "Raise the QPS and the burst of the scheduler's API client",
	cycle.Permit:    "Find out what the permit plugin waits for, such as the rest of a gang",
	cycle.Volume:    "Check the events of the request's volume claims, and their provisioner",
	cycle.Device:    "Check the request's resource claims, and their driver",
	cycle.APIServer: "Check the API server's health, its admission webhooks and the network to it",
}

// bindingAdviceLines has one line, or none if the cause calls for no advice.
func bindingAdviceLines(cause cycle.BindingCause) []string {
	if advice := bindingAdvice[cause]; advice != "" {
		return []string{"Try: " + withFullStop(advice)}
	}
	return nil
}

var causeAdvice = map[cycle.Cause]string{
	cycle.Lock:    "Look at what else uses that lock",
	cycle.Channel: "Look at the goroutine that should answer on that channel, and at what holds it up",
	cycle.IO:      "Check the other end, such as an extender, the API server or whatever reads the scheduler's log",
	cycle.Sleep:   "Find out why that function sleeps. It may be backing off after an error",
	cycle.GC:      "If the live heap is close to GOMEMLIMIT, raise that limit. Otherwise raise GOGC",
	cycle.CPUWait: "Check the scheduler's CPU limit, and the load on its host",
}

// waitAdvice says what to do about the time that went to one cause. It is "" for running.
func waitAdvice(c *analyze.CauseShare) string {
	isDeadlock := func(h cycle.Holder) bool { return h.Deadlock }
	switch {
	case c.RateLimited:
		return bindingAdvice[cycle.RateLimit]
	case slices.ContainsFunc(c.Candidates, isDeadlock):
		return "Save both stacks for a bug report. Then restart the scheduler"
	case len(c.Candidates) > 0:
		return "Read the stacks of the candidates, and end whatever they wait for"
	case len(c.HeldBy) > 0:
		return "Find what calls the lock's holder, such as a client that polls a status page, " +
			"and make it call less often"
	default:
		return causeAdvice[c.Cause]
	}
}

// cycleAdvice says what to do about a slow or stuck cycle, if most of its time went to a wait.
func cycleAdvice(root *cycle.Span, d *cycle.Diagnosis) string {
	if d.Verdict == StoppedVerdict {
		return "Send the scheduler SIGCONT, or detach the debugger"
	}
	wait := analyze.NewVerdict(root, d).MainWait()
	if wait == nil {
		return ""
	}
	return waitAdvice(wait)
}

// openCycleAdvice is for time that is taken up by work that may be quite in order.
func (s Screen) openCycleAdvice() string {
	return "If the scheduler is too slow, open one of the slowest cycles to see which calls take the time" +
		s.hint(" (probe report FILE --cycle N)")
}

func (s Screen) refusalAdvice() string {
	return "Fix what keeps the requests from being placed, or remove them" + s.hint(" (see probe why NAME)")
}

// armingAdvice says how to have a tier's probes in place for longer. It is "" if no setting would do that.
func (s Screen) armingAdvice(h *cycle.Header, tier cycle.Tier) string {
	switch {
	case h.Profile == "":
		return "" // The recording has lost its header.
	case h.Detail < tier:
		return "To see more, trace again in more detail" + s.hint(" (--detail "+tier.String()+")")
	case h.Budget == "off":
		return ""
	default:
		return "To see more, trace again with an overhead budget above " + h.Budget + s.hint(" (--budget)")
	}
}
