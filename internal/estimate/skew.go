package estimate

import "time"

// A window holds a short call more easily than a long one, so the calls that were seen to
// return can be much shorter than the rest. These tests tell when they are no fair sample.

// OftenCutShort reports whether too many calls were seen to begin and not to return.
func OftenCutShort(returned, cut uint64) bool {
	const tolerated = 2
	return cut > tolerated && 4*cut > returned
}

// IsSkewed reports whether the pieces of work that were traced are on average less than half
// as long as all of them, or more than twice.
func IsSkewed(traced, all Amount) bool {
	if traced.Count == 0 {
		return all.Count > 0
	}
	tracedMean, mean := traced.Time/time.Duration(traced.Count), all.Time/time.Duration(all.Count)
	return mean > 2*tracedMean || tracedMean > 2*mean
}
