package bpf

import (
	"time"
	"unsafe"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Ktime is a reading of CLOCK_MONOTONIC, in nanoseconds.
type Ktime int64

// Sub returns the time from u to t.
func (t Ktime) Sub(u Ktime) time.Duration { return time.Duration(t - u) }

// HeaderBytes is the length of the header with which every record begins.
const HeaderBytes = int(unsafe.Sizeof(ProbeHeader{}))

// Header returns the header of a record, in place.
func Header(record []byte) *ProbeHeader {
	return (*ProbeHeader)(unsafe.Pointer(unsafe.SliceData(record[:HeaderBytes])))
}

// A Gate counts, for each tier, how often it was armed or disarmed.
type Gate uint32

const (
	tierBits = 10 // TIER_BITS
	tierMask = 1<<tierBits - 1
)

// Epoch is the count of one tier, which wraps.
func (g Gate) Epoch(t cycle.Tier) uint32 { return uint32(g) >> (tierBits * t) & tierMask }

// Armed reports whether the probes of a tier write records.
func (g Gate) Armed(t cycle.Tier) bool { return g.Epoch(t)&1 == 1 }

// Tiers is how many tiers are armed, from the root down.
func (g Gate) Tiers() cycle.Tier {
	t := cycle.TierCycle
	for t < cycle.NumTiers && g.Armed(t) {
		t++
	}
	return t
}

// With returns the gate with the first n tiers armed, and no others.
func (g Gate) With(n cycle.Tier) Gate {
	for t := range cycle.NumTiers {
		if g.Armed(t) != (t < n) {
			g = g&^(tierMask<<(tierBits*t)) | Gate((g.Epoch(t)+1)&tierMask)<<(tierBits*t)
		}
	}
	return g
}

// Cookie returns the attach cookie of a site whose tier is armed in g.
func (g Gate) Cookie(site int, t cycle.Tier) uint64 { return uint64(g.Epoch(t))<<32 | uint64(site) }

// Sample returns a record of the samplers' ring, in place.
func Sample(record []byte) *SamplerSample {
	return (*SamplerSample)(unsafe.Pointer(unsafe.SliceData(record[:unsafe.Sizeof(SamplerSample{})])))
}
