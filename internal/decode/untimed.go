package decode

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// While the root's exits are armed alone, each of their hits is a cycle that is untimed. It began
// after the previous one ended. Its length is estimated from the cycles that were timed, and
// from what looks at the scheduler have found meanwhile.

// A Start bounds the start of an untimed cycle.
type Start struct {
	// After is a time at which it had not begun. By is one at which it had, or 0.
	After, By bpf.Ktime
}

// untimed holds what is known of the next cycle that may be untimed.
type untimed struct {
	// after is the end of the previous cycle, with the exits armed as in epoch. It is 0 if that
	// was not seen, and the next return may then be of a cycle from before the attach.
	after bpf.Ktime
	epoch uint32
	// hasBegun is set if after is instead the start of the cycle itself.
	hasBegun bool
	g        uint64
	// mayBeMissed is set if the cycle may already have been counted as missed.
	mayBeMissed bool

	// length and rest are the means of the latest timed cycles, and of the time before each.
	length, rest mean
	// period is the mean time from the end of one cycle to that of the next, timed or not.
	period      mean
	previousEnd bpf.Ktime
	// bounds is that of the cycle which is being reported.
	bounds cycle.LengthRange
}

// noteEnd takes a cycle that is over.
func (u *untimed) noteEnd(t *Task) {
	root := t.Calls[0]
	u.noteStart(t)
	u.after, u.hasBegun = root.End, false
	if root.Ended == cycle.Lost || root.Ended == cycle.Disarmed && !t.isCounted {
		u.after = 0 // Its return may be yet to come.
	}
}

// noteStart takes a cycle under which the cycle tier was disarmed.
func (u *untimed) noteStart(t *Task) {
	u.after, u.hasBegun, u.mayBeMissed = t.Calls[0].Start, true, false
	u.epoch, u.g = t.gate.GroupEpoch(bpf.Ends), t.g
}

// A mean follows the latest values of a series.
type mean struct {
	value float64
	count int
}

// add takes a value into a mean of about the latest so many. Once some are known, none counts
// for more than most, since a stall or a pause in the work says nothing of what comes after it.
func (m *mean) add(value time.Duration, latest int, most float64) {
	const some = 16
	m.count = min(m.count+1, latest)
	counted := float64(value)
	if m.count > some {
		counted = min(counted, most)
	}
	m.value += (counted - m.value) / float64(m.count)
}

// These say of about how many cycles the means are.
const latestTimed, latestCounted = 256, 64

func (u *untimed) learn(t *Task) {
	root := t.Calls[0]
	if root.Ended != "" {
		u.previousEnd = 0
		return
	}
	if u.previousEnd != 0 {
		u.period.add(root.End.Sub(u.previousEnd), latestCounted, outlier*u.period.value)
	}
	u.previousEnd = root.End
	if t.Untimed != nil {
		return
	}
	most := outlier * (u.length.value + u.rest.value)
	u.length.add(root.Duration()-root.Overhead, latestTimed, most)
	if t.Rest >= 0 {
		u.rest.add(t.Rest, latestTimed, most)
	}
}

// fewTimed is the number of timed cycles below which their mean is only a rough guide.
const fewTimed = 64

// usualRest is the time between two cycles. A rest is measured only if it fits in a window, so a
// scheduler that waits for work shows only its short ones. The pace of all cycles then shows the rest.
func (u *untimed) usualRest() float64 {
	clearly := 1.5
	// A few neighbours can be several times quicker than the rest. If the difference passed for
	// rest, the cycles might earn too little for the very window that would correct it.
	if u.length.count < fewTimed {
		clearly = 4
	}
	if u.period.value > clearly*(u.length.value+u.rest.value) {
		return u.period.value - u.length.value
	}
	return u.rest.value
}

// outlier is the multiple of the usual past which a time is no longer taken for a usual one.
const outlier = 8

// estimate returns the length of a cycle that has ended.
func (u *untimed) estimate(start Start, end bpf.Ktime) time.Duration {
	u.bounds = cycle.LengthRange{Longest: max(end.Sub(start.After), 0)}
	longest := float64(u.bounds.Longest)
	if start.By == 0 {
		length := u.length.value
		share := length / max(length+u.usualRest(), 1)
		return time.Duration(min(share*longest, outlier*length))
	}
	u.bounds.Shortest = min(end.Sub(start.By), u.bounds.Longest)
	if start.After != u.after { // The scheduler has been seen at rest.
		return (u.bounds.Shortest + u.bounds.Longest) / 2
	}
	return max(time.Duration(longest-u.usualRest()), u.bounds.Shortest)
}

// LastEnd returns the time after which an untimed cycle may have begun, and the address of the
// g that would run it. The time is 0 if such a cycle would not be counted.
func (d *Decoder) LastEnd() (at bpf.Ktime, g uint64) {
	if !d.plan.CountsByExits {
		return 0, 0
	}
	return d.untimed.after, d.untimed.g
}

// countUntimed takes a return of the root for which no entry is open.
func (d *Decoder) countUntimed(e *event, gate bpf.Gate) {
	if !gate.Opens(bpf.Ends) {
		return
	}
	u := &d.untimed
	end := bpf.Ktime(e.Time)
	epoch := gate.GroupEpoch(bpf.Ends)
	// With the entry armed since before the previous cycle, this one's was lost, and is accounted for.
	sawEntrySinceArming := d.rootSeen && d.rootEpoch == gate.Epoch(cycle.TierCycle)
	entryWasArmed := gate.Armed(cycle.TierCycle) && (u.mayBeMissed || sawEntrySinceArming)
	sawPreviousEnd := u.after != 0 && u.epoch == epoch
	if entryWasArmed || !sawPreviousEnd || len(d.tasks.cycles) == maxCycles {
		u.after, u.epoch, u.g = end, epoch, e.G
		u.hasBegun, u.mayBeMissed = false, false
		return
	}
	start := d.handler.Locate(d.nextNumber, u.after, end)
	if u.hasBegun {
		start = Start{After: u.after, By: u.after}
	}
	d.reportUntimed(e, u.estimate(start, end))
}

// reportUntimed reports a cycle of an estimated length, whose root has returned with an event.
func (d *Decoder) reportUntimed(e *event, length time.Duration) {
	end := bpf.Ktime(e.Time)
	exit := &e.site.Actions[slices.IndexFunc(e.site.Actions, func(a plan.Action) bool { return a.Hook.Root })]
	t := d.spareTask()
	t.reset(e.ProbeHeader, "")
	t.Untimed = &d.untimed.bounds
	t.Detail, t.armed = cycle.TierCycle, cycle.TierCycle
	t.Origin = end - bpf.Ktime(length)
	t.Number = d.nextNumber
	d.nextNumber++
	root := t.nextCall()
	root.CallFacts = CallFacts{Hook: exit.Hook, Start: t.Origin}
	root.text = root.text[:0]
	t.addHitCost(e)
	if d.latest.G == t.g {
		t.goid = d.latest.GoID
	}
	d.latest = t.open()
	t.Sink.Enter()
	root.bind(exit, e)
	t.close(end, "")
}
