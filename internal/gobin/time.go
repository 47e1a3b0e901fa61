package gobin

import "time"

// TimeFrom returns the moment that the first two words of a time.Time stand for; see
// time/time.go. It returns the zero time for that, and for words that no clock has given.
func TimeFrom(wall uint64, ext int64) time.Time {
	const (
		hasMonotonic   = 1 << 63
		nanosecondBits = 30
		// These are the seconds from the years 1885 and 1 to 1970.
		wallToUnix, extToUnix = 2_682_288_000, 62_135_596_800
		// These are the years 2000 and 2100.
		earliest, latest = 946_684_800, 4_102_444_800
	)
	seconds, nanoseconds := ext-extToUnix, int64(wall&(1<<nanosecondBits-1))
	if wall&hasMonotonic != 0 {
		seconds = int64((wall&^hasMonotonic)>>nanosecondBits) - wallToUnix
	}
	if seconds < earliest || seconds > latest || nanoseconds >= int64(time.Second) {
		return time.Time{}
	}
	return time.Unix(seconds, nanoseconds)
}
