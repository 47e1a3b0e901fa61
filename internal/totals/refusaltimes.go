package totals

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// refusalTimes says how much of one name's time went to calls that were refused, and for which reasons.
type refusalTimes struct {
	// time is that of all its calls. Each call counts for a nanosecond more, so that marks count too.
	time    time.Duration
	reasons []reasonTime
	// inside is the time of the refusals in its open call, and longest the longest of them.
	inside  time.Duration
	longest reasonTime
}

// A reasonTime is the time of the calls that were refused for one reason.
type reasonTime struct {
	reason *reason
	text   string
	time   time.Duration
	// isMain is set if it refuses a request in the main phase.
	isMain bool
}

// reasonsPerName is how many reasons a name remembers. One that has most of the time stays among them.
const reasonsPerName = 4

func callTime(c *cycle.Call) time.Duration { return amountOf(c).Net() + time.Duration(c.Count) }

// add takes a refusal in the name's open call, or of that call itself.
func (b *refusalTimes) add(r *reason, c *cycle.Call, isMain bool) {
	refusal := reasonTime{reason: r, text: c.Info, time: callTime(c), isMain: isMain}
	if c.Walk != nil && c.Walk.Evidence == cycle.SiblingWalk {
		refusal.text = r.text
	}
	b.addTime(refusal)
	b.inside += refusal.time
	if refusal.time >= b.longest.time {
		b.longest = refusal
	}
}

// endCall takes a call of the name. If that failed, all its time is due to the refusals inside it.
func (b *refusalTimes) endCall(c *cycle.Call) {
	whole := max(callTime(c), b.inside)
	b.time += whole
	if c.Result == cycle.Failed && b.longest.reason != nil {
		b.longest.time = whole - b.inside
		b.addTime(b.longest)
	}
	b.inside, b.longest = 0, reasonTime{}
}

func (b *refusalTimes) addTime(refusal reasonTime) {
	least := 0
	for i := range b.reasons {
		if b.reasons[i].reason == refusal.reason {
			b.reasons[i].time += refusal.time
			b.reasons[i].text = refusal.text
			return
		}
		if b.reasons[i].time < b.reasons[least].time {
			least = i
		}
	}
	if len(b.reasons) < reasonsPerName {
		b.reasons = append(b.reasons, refusal)
	} else {
		b.reasons[least] = refusal
	}
}

// main returns the reason that accounts for most of the name's time, or "" if none does.
func (b *refusalTimes) main() string {
	best := heaviest(b.reasons)
	if 2*best.time < b.time {
		return ""
	}
	return best.text
}

// firstRefusal returns the heaviest reason of the main phase, if most of the time goes to the attempts
// to help that, such as preemption. Otherwise it returns "".
func (b *refusalTimes) firstRefusal() string {
	if best := heaviest(b.reasons); best.isMain || 2*best.time < b.time {
		return ""
	}
	inMain := slices.DeleteFunc(slices.Clone(b.reasons), func(r reasonTime) bool { return !r.isMain })
	return heaviest(inMain).text
}

func heaviest(reasons []reasonTime) (best reasonTime) {
	var walks []reasonTime
	for _, r := range reasons {
		if r.reason.walk != notAWalk {
			walks = append(walks, r)
		}
		if r.time > best.time {
			best = r
		}
	}
	if walk := mergeWalks(walks); walk.time >= best.time {
		best = walk
	}
	return best
}

// mergeWalks gives the walks whose reasons were seen less well to those that were seen best,
// if all of those agree.
func mergeWalks(walks []reasonTime) reasonTime {
	slices.SortFunc(walks, func(a, b reasonTime) int { return cmp.Compare(b.reason.walk, a.reason.walk) })
	if len(walks) == 0 || len(walks) > 1 && walks[0].reason.walk == walks[1].reason.walk {
		return reasonTime{}
	}
	merged := walks[0]
	for _, w := range walks[1:] {
		merged.time += w.time
	}
	return merged
}
