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

// The limits of the probe program. probe.c defines them.
const (
	// MaxReads is how many values one site may read, and MaxHops how many loads one value may take.
	MaxReads = int(ProbeConstantMAX_READS)
	MaxHops  = int(ProbeConstantMAX_HOPS)
	// NameBytes and MessageBytes are the lengths to which the two kinds of text are cut.
	NameBytes    = int(ProbeConstantNAME_BYTES)
	MessageBytes = int(ProbeConstantMESSAGE_BYTES)
	// HeaderBytes is the length of the header with which every record begins.
	HeaderBytes = int(ProbeConstantHEADER_BYTES)
	// MaxRecord is the most that a record's header and values may take.
	MaxRecord = int(ProbeConstantMAX_RECORD)
)

// Header returns the header of a record, in place.
func Header(record []byte) *ProbeHeader {
	return (*ProbeHeader)(unsafe.Pointer(unsafe.SliceData(record[:HeaderBytes])))
}

// A Gate tells the program which tiers may write records. It counts, for each tier, how
// often it was armed or disarmed, and a tier is armed while its count is odd.
type Gate uint32

const (
	tierBits = cycle.Tier(ProbeConstantTIER_BITS)
	tierMask = 1<<tierBits - 1
)

// Epoch returns how often one tier was armed or disarmed. The count wraps.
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
		if g.Armed(t) == (t < n) {
			continue
		}
		shift := tierBits * t
		next := Gate((g.Epoch(t) + 1) & tierMask)
		g = g&^(tierMask<<shift) | next<<shift
	}
	return g
}

// Cookie returns the attach cookie of a site whose tier is armed in g.
func (g Gate) Cookie(site int, t cycle.Tier) uint64 { return uint64(g.Epoch(t))<<32 | uint64(site) }

// Sample returns a record of the samplers' ring, in place.
func Sample(record []byte) *SamplerSample {
	return (*SamplerSample)(unsafe.Pointer(unsafe.SliceData(record[:unsafe.Sizeof(SamplerSample{})])))
}
