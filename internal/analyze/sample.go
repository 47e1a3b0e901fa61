package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Sample is the kept cycles of an attachment, as they stand to all of them. Keep
// rules and the budget both prefer slow cycles, so a kept cycle stands only for those
// of about its own length, whose time the summary has.
type Sample struct {
	Header *cycle.Header
	// Summary is the latest, or nil. since, if not nil, is the one at which the sample began.
	Summary, since *cycle.Summary
	// Cycles counts the kept ones, and Traced those in which all calls of a tier were seen.
	Cycles uint64
	Traced [cycle.NumTiers]uint64
	time   [cycle.NumTiers][cycle.NumBands]float64
}

// Sees reports whether a cycle has all the calls of a tier.
func Sees(c *cycle.Cycle, tier cycle.Tier) bool {
	return tier == cycle.TierCycle || c.Complete && c.Detail >= tier
}

// Add takes a kept cycle.
func (s *Sample) Add(c *cycle.Cycle) {
	s.Cycles++
	for tier := range cycle.NumTiers {
		if Sees(c, tier) {
			s.Traced[tier]++
			s.time[tier][cycle.BandOf(c.Duration)] += float64(c.Duration)
		}
	}
}

// Weights turn sums over the kept cycles that had some tier into sums over all cycles.
type Weights struct {
	byBand [cycle.NumBands]float64
	// Time is that of all cycles, and Cycles is their number. If OfKept is set,
	// those are only the kept ones, which cannot stand for any others.
	Time   float64
	Cycles uint64
	OfKept bool
	// Covered is the share of Time for which kept cycles stand. Exact is set if they are all of it.
	Covered float64
	Exact   bool
}

// Weigh returns the weights for a tier.
func (s *Sample) Weigh(tier cycle.Tier) Weights {
	keep, kept := &s.Header.Keep, &s.time[tier]
	w := Weights{Cycles: s.Cycles, OfKept: s.Summary == nil || len(s.Summary.Lengths) == 0 || len(keep.Matches) > 0 && !keep.All}
	all := s.time[cycle.TierCycle]
	if !w.OfKept {
		all, w.Cycles = s.lengths()
	}
	var standsFor [cycle.NumBands]float64
	var covered, seen float64
	for band, t := range all {
		w.Time, seen = w.Time+t, seen+kept[band]
		// Probes lengthen a cycle, and the slowest of some lies above the rest.
		for _, near := range [...]int{band, band + 1, band - 1} {
			if near >= 0 && near < len(kept) && kept[near] > 0 {
				standsFor[near], covered = standsFor[near]+t, covered+t
				break
			}
		}
	}
	for band, t := range standsFor {
		w.byBand[band] = t / max(kept[band], 1)
	}
	w.Covered, w.Exact = covered/max(w.Time, 1), seen >= w.Time
	return w
}

// lengths is the time of all cycles. Kept ones may have come since the summary.
func (s *Sample) lengths() (times [cycle.NumBands]float64, cycles uint64) {
	cycles = s.Summary.Cycles
	for _, l := range s.Summary.Lengths {
		times[cycle.BandOf(l.Below-1)] += float64(l.Time)
	}
	if s.since != nil {
		cycles -= s.since.Cycles
		for _, l := range s.since.Lengths {
			times[cycle.BandOf(l.Below-1)] -= float64(l.Time)
		}
	}
	for band := range times {
		times[band] = max(times[band], s.time[cycle.TierCycle][band])
	}
	return times, max(cycles, s.Cycles)
}

// Sums are time and calls in kept cycles, apart by the length of those cycles.
type Sums []sum

type sum struct {
	band        cycle.Band
	time, calls float64
}

// Add adds to the sums for a cycle's length.
func (s *Sums) Add(length time.Duration, time, calls float64) {
	band := cycle.BandOf(length)
	for i := range *s {
		if e := &(*s)[i]; e.band == band {
			e.time, e.calls = e.time+time, e.calls+calls
			return
		}
	}
	*s = append(*s, sum{band, time, calls})
}

// Apply estimates the time and the calls in all cycles that are covered.
func (w *Weights) Apply(s Sums) (time, calls float64) {
	for _, e := range s {
		time, calls = time+e.time*w.byBand[e.band], calls+e.calls*w.byBand[e.band]
	}
	return time, calls
}

// Share is some time as a part of that of all cycles.
func (w *Weights) Share(time float64) float64 { return time / max(w.Time, 1) }

// Fit is the factor that makes a span's children fit in it, which workers may not.
func Fit(s *cycle.Span) float64 {
	if below := total(s.Children); below > s.Duration {
		return float64(s.Duration) / float64(below)
	}
	return 1
}
