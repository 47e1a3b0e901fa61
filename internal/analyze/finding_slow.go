package analyze

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Slow describes the cycles that took longer than a threshold.
type Slow struct {
	Threshold time.Duration
	// Count is exactly 0 only if every cycle was timed. It has the gap NotKept if
	// only the kept ones could be counted.
	Count cycle.Figure
	// Longest is the length of the longest cycle that is known, slow or not.
	Longest time.Duration
	// Slowest is the longest slow cycle that was kept, or nil.
	Slowest *cycle.Cycle
	// Explained is set if another finding says why that one was slow.
	Explained bool
}

func (r *Report) stuckFindings() []Finding {
	if r.stuck == nil {
		return nil
	}
	f := Finding{Kind: StuckFinding, Stuck: r.stuck, Weight: min(shareOf(r.stuck.Age, r.busyTime()), 1)}
	if r.stuck.Number != nil {
		f.Subject = strconv.FormatUint(*r.stuck.Number, 10)
	}
	for _, c := range r.slowest {
		if isStuck(r.stuck, c) {
			f.Weight = shareOf(c.Duration, r.busyTime())
		}
	}
	if r.summary == nil || r.summary.Open >= r.stuck.Age {
		f.Weight = 1 // It has not ended, so nothing else is being scheduled.
	}
	return []Finding{f}
}

func isStuck(s *cycle.Stuck, c *cycle.Cycle) bool {
	return s != nil && s.Number != nil && *s.Number == c.Number
}

// slowFindings gives the slow cycles the weight that the other findings leave unexplained.
func (r *Report) slowFindings(others []Finding) []Finding {
	slow, slowTime := r.countSlow()
	if slow.Longest == 0 || slow.Count.Value == 0 && r.stuck != nil {
		return nil
	}
	f := Finding{Kind: SlowCyclesFinding, Slow: slow, Weight: min(shareOf(slowTime, r.busyTime()), 1)}
	var verdict *Verdict
	if r.slow > 0 {
		slow.Slowest = r.slowest[0]
		f.Subject = strconv.FormatUint(slow.Slowest.Number, 10)
		verdict = NewVerdict(slow.Slowest.Root, &slow.Slowest.Diagnosis)
	}
	for _, other := range others {
		if other.HotFunction != nil { // It says where they run, and a verdict also says for whom.
			f.Weight = min(f.Weight, other.Weight)
			continue
		}
		f.Weight = min(f.Weight, max(1-other.Weight, 0))
		if verdict != nil && other.explains(slow.Slowest, verdict) {
			slow.Explained = true
			f.Weight = min(f.Weight, other.Weight)
		}
	}
	return []Finding{f}
}

// countSlow describes the slow cycles, and returns their total time.
func (r *Report) countSlow() (*Slow, time.Duration) {
	s := r.summary
	slow := &Slow{Threshold: r.header.Keep.Threshold()}
	if len(r.slowest) > 0 {
		slow.Longest = r.slowest[0].Duration
	}
	if s == nil || r.header.Filter != nil {
		slow.Count = cycle.Seen(r.slow, cycle.NotKept)
		return slow, r.slowTime
	}
	// A denial holds for the summary's period, but kept cycles may have come since.
	anySlow := r.slow > 0 || slow.Longest > slow.Threshold || s.Slow != nil && s.Slow.Cycles > 0
	unfinished := !s.Final && anySlow || s.Open > slow.Threshold
	gaps := s.CycleGaps() | cycle.Unfinished.If(unfinished)
	if s.Traced[cycle.TierCycle]+s.Untimed < s.Cycles { // Some cycle was not seen to return.
		gaps |= cmp.Or(cycle.EventsLost.If(s.LostEvents > 0), cycle.Unfinished)
	}
	if s.Slow == nil {
		rules := &r.header.Keep
		keepsSlow := rules.IsDefault() || rules.All || rules.Slow != nil
		allHere := r.kept == s.Kept && s.Capped == 0
		slow.Count = cycle.Seen(r.slow, gaps|cycle.NotKept.If(!keepsSlow || !allHere))
		return slow, r.slowTime
	}
	slow.Threshold = s.Slow.Threshold
	slow.Longest = max(slow.Longest, s.Slow.Longest)
	slow.Count = cycle.Seen(max(s.Slow.Cycles, r.slow), gaps|cycle.NotArmed.If(s.Slow.Undecided > 0))
	if s.Slow.Doubtful > 0 {
		slow.Count = roughly(slow.Count.Value)
	}
	return slow, max(s.Slow.Time, r.slowTime)
}

// explains reports whether the finding already says what a cycle's verdict would.
func (f *Finding) explains(c *cycle.Cycle, v *Verdict) bool {
	wait := v.MainWait()
	switch {
	case f.Stuck != nil:
		// It may have been held up by something else after it was last reported.
		return isStuck(f.Stuck, c) && NewVerdict(f.Stuck.Root, &f.Stuck.Diagnosis).mainCause() == v.mainCause()
	case f.Wait != nil:
		return wait != nil && wait.Cause == f.Wait.Cause
	case f.Strain != nil:
		return wait != nil && wait.Cause == f.Strain.cause()
	case f.Leaders != nil && wait == nil && v.Work != nil:
		return f.Leaders.has(v.Work.Name) || slices.ContainsFunc(v.Work.Owners, f.Leaders.has)
	default:
		return false
	}
}
