package oracle

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// nodeReasons maps each reason that a node can give to the words that identify it in a text that is shown.
var nodeReasons = map[string]string{
	reasonTooLarge: "too large", reasonNoRoom: "no free room", reasonReserved: "reserved",
	"wrong zone": "wrong zone", "untolerated taint": "untolerated taint", "Insufficient cpu": "Insufficient cpu",
}

// refusedWalk returns the result of trialWalk if every node refused the request, and nil otherwise.
func (c *call) refusedWalk() *call {
	if w := c.trialWalk(); w != nil && w.walk.allRefuse() {
		return w
	}
	return nil
}

// trialWalk returns the call, c or one inside it, whose walk checked a request against the nodes. It may be nil.
func (c *call) trialWalk() (found *call) {
	c.each(func(inner *call) {
		if inner.walk.route != nil && inner.function != fnScore {
			found = inner
		}
	})
	return found
}

// matchesReason reports whether a text can stand for the refusal of a request's call.
// If complete is set, the text must have each reason that the nodes gave.
func (c *call) matchesReason(text string, complete, offerKnown bool) bool {
	w := c.refusedWalk()
	if w == nil {
		return c.failed && c.reason == text
	}
	if text == reasonQuota || text == reasonNoPreemption {
		return false
	}
	for reason, words := range nodeReasons {
		said := strings.Contains(text, words)
		given := w.walk.refusals[reason] > 0
		// Reserved nodes are never tried, and are known only from the number on offer.
		needed := complete && given && (reason != reasonReserved || offerKnown)
		if (said && !given) || (needed && !said) {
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

// isRefused reports whether a call failed, or is a request's call that every node refused.
func (c *call) isRefused() bool { return c.failed || (c.isRequest() && c.refusedWalk() != nil) }

// refusedFor adds up the calls of requests that a reason stands for.
func (ck *checker) refusedFor(p *period, text string) (t total) {
	complete := !isVague(text)
	offerKnown := ck.flaw.old != fnListNodes.name
	for _, c := range p.cycles {
		c.root.each(func(inner *call) {
			if inner.isRequest() && inner.matchesReason(text, complete, offerKnown) {
				t.add(1, true, float64(inner.length), 0, p.certain[c.root])
			}
		})
	}
	return t
}

func (ck *checker) checkReason(r *cycle.ReasonShare) {
	if !isWhole(r.Reason) {
		return
	}
	about := label{r.Reason}
	calls := ck.refusedFor(ck.all, r.Reason).calls
	share := ck.refusedFor(ck.timed, r.Reason).time.dividedBy(ck.timed.total(rootKind, "").time)
	if isVague(r.Reason) {
		// A vague reason stands only for the walks whose reasons were not seen, which may be any number of them.
		calls.least, share.least = 0, 0
	}
	ck.figure("calls for a reason", about, r.Calls, calls)
	ck.figure("share of a reason", about, r.Share, share)
}

// checkConsumerReason checks that refusals take most of the time of a name that is given a reason.
func (ck *checker) checkConsumerReason(c *cycle.Consumer, about label) {
	var refused, whole float64
	var add func(*call)
	add = func(inner *call) {
		if inner.isRefused() {
			refused += float64(inner.length + 1)
			return
		}
		for _, child := range inner.children {
			add(child)
		}
	}
	for _, named := range ck.all.calls[c.Name] {
		if named.function != fnBinding {
			whole += float64(named.length + 1)
			add(named)
		}
	}
	// A reason is given if refusals take half of the time. The probes' cost makes that inexact, so 40% is accepted.
	equal(ck.score, "reason of a name", append(about, c.Reason), refused >= 0.4*whole, true)
}

func (ck *checker) checkRepeat(r *cycle.Repeat) {
	if !isWhole(r.Request) {
		return
	}
	var refusing truthRange
	var previous *call
	for _, c := range ck.all.calls[r.Request] {
		root := c.outermost()
		if root != previous && c.isRequest() && c.isRefused() {
			refusing.add(1, ck.all.certain[root])
			previous = root
		}
	}
	ck.figure("repeats", label{r.Request}, r.Cycles, refusing)
}

// checkAttempt checks what one cycle is said to have done with a request.
func (ck *checker) checkAttempt(name string, a *cycle.Attempt, about label) {
	truth := ck.truth.cycleAt(a.At.Time)
	if truth == nil {
		ck.wrong("attempt", about, "no cycle began at %v", a.At)
		return
	}
	tried := slices.ContainsFunc(truth.tried, func(tried string) bool { return asShown(tried) == name })
	equal(ck.score, "attempt", append(about, "was tried"), tried, true)
	if a.Node != "" {
		ck.text("attempt", about, name, truth.request)
		ck.text("attempt", about, a.Node, truth.node)
	}
	if a.Binding == cycle.Succeeded || a.Binding == cycle.Failed {
		equal(ck.score, "attempt", append(about, "had a binding"), true, truth.binding != nil)
		failed := truth.binding != nil && truth.binding.failed
		equal(ck.score, "attempt", append(about, "binding failed"), a.Binding == cycle.Failed, failed)
	}
	for _, c := range ck.all.calls[name] {
		if w := c.trialWalk(); w != nil && c.outermost() == truth.root {
			ck.checkRefusals(a.Refusals, w, about)
			return
		}
	}
	equal(ck.score, "refusals", about, len(a.Refusals), 0)
}
