package oracle

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// nodeReasons holds, for each reason that a node can give, words by which a text is known to give it.
var nodeReasons = map[string]string{
	reasonTooLarge: "too large", reasonNoRoom: "no free room", reasonReserved: "reserved",
	"wrong zone": "wrong zone", "untolerated taint": "untolerated taint", "Insufficient cpu": "Insufficient cpu",
}

// refusedWalk returns the walk in which every node refused a request's call, or nil.
func (c *call) refusedWalk() *call {
	if w := c.trials(); w != nil && w.walk.fruitless() {
		return w
	}
	return nil
}

// trials returns the walk in which a request's call was checked against the nodes, or nil.
func (c *call) trials() (found *call) {
	c.each(func(inner *call) {
		if inner.walk.route != nil && inner.function != fnScore {
			found = inner
		}
	})
	return found
}

// fits reports whether a text can stand for the refusal of a request's call. If it is to be
// complete, it must have each reason that the nodes gave.
func (c *call) fits(text string, complete, offerKnown bool) bool {
	w := c.refusedWalk()
	if w == nil {
		return c.failed && c.reason == text
	}
	if text == reasonQuota || text == reasonNoPreemption {
		return false
	}
	for reason, words := range nodeReasons {
		said, given := strings.Contains(text, words), w.walk.refusals[reason] > 0
		// Reserved nodes are never tried, and are known only from the number on offer.
		needed := complete && given && (reason != reasonReserved || offerKnown)
		if said && !given || needed && !said {
			return false
		}
	}
	return true
}

// isVague reports whether a text says that not all reasons of a walk are known.
func isVague(text string) bool {
	return strings.HasPrefix(text, "refused") && !strings.Contains(text, "%")
}

func (c *call) isRequest() bool { return c.level == "request" || c.function == fnSchedulePod }

// refusedFor adds up the calls of requests that a reason stands for.
func (j *judge) refusedFor(p *period, text string) (t total) {
	complete, offerKnown := !isVague(text), j.flaw.old != fnListNodes.name
	for _, c := range p.cycles {
		c.root.each(func(inner *call) {
			if inner.isRequest() && inner.fits(text, complete, offerKnown) {
				t.add(1, true, float64(inner.length), 0, p.certain[c.root])
			}
		})
	}
	return t
}

func (j *judge) checkReason(r *cycle.ReasonShare) {
	if !isWhole(r.Reason) {
		return
	}
	about, vague := label{r.Reason}, isVague(r.Reason)
	calls := j.refusedFor(j.all, r.Reason).calls
	share := j.refusedFor(j.timed, r.Reason).time.over(j.timed.total(rootKind, "").time)
	if vague {
		// It stands for those of the walks whose reasons were not seen.
		calls.least, share.least = 0, 0
	}
	j.figure("calls for a reason", about, r.Calls, calls)
	j.figure("share of a reason", about, r.Share, share)
}

// checkBlame checks that refusals take most of the time of a name that is given a reason.
func (j *judge) checkBlame(c *cycle.Consumer, about label) {
	var refused, whole float64
	var add func(*call)
	add = func(inner *call) {
		if inner.failed || inner.isRequest() && inner.refusedWalk() != nil {
			refused += float64(inner.length + 1)
			return
		}
		for _, child := range inner.children {
			add(child)
		}
	}
	for _, named := range j.all.calls[c.Name] {
		if named.function != fnBinding {
			whole += float64(named.length + 1)
			add(named)
		}
	}
	// The probes' cost blurs the half at which a reason is given.
	equal(j.score, "reason of a name", append(about, c.Reason), refused >= 0.4*whole, true)
}

func (j *judge) checkRepeat(r *cycle.Repeat) {
	if !isWhole(r.Request) {
		return
	}
	var refusing truthRange
	var previous *call
	for _, c := range j.all.calls[r.Request] {
		root := c.outermost()
		if root != previous && c.isRequest() && (c.failed || c.refusedWalk() != nil) {
			refusing.add(1, j.all.certain[root])
			previous = root
		}
	}
	j.figure("repeats", label{r.Request}, r.Cycles, refusing)
}

// checkAttempt checks what one cycle is said to have done with a request.
func (j *judge) checkAttempt(name string, a *cycle.Attempt, about label) {
	truth := j.truth.cycleAt(a.At.Time)
	if truth == nil {
		j.wrong("attempt", about, "no cycle began at %v", a.At)
		return
	}
	tried := slices.ContainsFunc(truth.tried, func(tried string) bool { return asRead(tried) == name })
	equal(j.score, "attempt", append(about, "was tried"), tried, true)
	if a.Node != "" {
		j.text("attempt", about, name, truth.request)
		j.text("attempt", about, a.Node, truth.node)
	}
	if a.Binding == cycle.Succeeded || a.Binding == cycle.Failed {
		equal(j.score, "attempt", append(about, "binding failed"), a.Binding == cycle.Failed, truth.binding.failed)
	}
	for _, c := range j.all.calls[name] {
		if w := c.trials(); w != nil && c.outermost() == truth.root {
			j.checkRefusals(a.Refusals, w, about)
			return
		}
	}
	equal(j.score, "refusals", about, len(a.Refusals), 0)
}
