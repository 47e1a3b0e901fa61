package cycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Tier is a set of spans whose probes are armed together. A tier is only
// ever armed together with those above it. Where a name says "tiers", it is a count of
// them from the root down: 1 is the root alone, and NumTiers is all.
type Tier uint8

// The tiers, from the cheapest to the most frequent.
const (
	TierCycle  Tier = iota // the root span
	TierObject             // queues, applications, requests
	TierNode               // whatever runs once per node
	NumTiers
)

var tierNames = [NumTiers]string{"cycle", "object", "node"}

func (t Tier) String() string { return tierNames[t] }

// MarshalText writes the tier's name.
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a tier's name, in any letter case.
func (t *Tier) UnmarshalText(text []byte) error {
	i := slices.Index(tierNames[:], strings.ToLower(string(text)))
	if i < 0 {
		return diag.WithFix(fmt.Errorf("%q is not a tier", text), "choose cycle, object or node")
	}
	*t = Tier(i)
	return nil
}

// An Arming says which probes are in place. Each includes those before it.
type Arming uint8

// The armings.
const (
	ArmedNone Arming = iota
	// ArmedEnds is only the root's exits. They count the cycles, and do not time them.
	ArmedEnds
	ArmedCycle
	ArmedObject
	ArmedNode
)

// ArmingOf returns the arming of so many tiers.
func ArmingOf(tiers Tier) Arming {
	if tiers == 0 {
		return ArmedNone
	}
	return Arming(tiers) + ArmedEnds
}

// Tiers is how many tiers it has whole.
func (a Arming) Tiers() Tier { return Tier(max(a, ArmedEnds) - ArmedEnds) }

// HitCost is the time that one hit of a probe takes from the scheduler, where
// the kernel emulates the probed instruction and where it single-steps it.
type HitCost struct{ Emulated, Stepped time.Duration }

// Of returns the time that so many hits of each kind take.
func (c HitCost) Of(emulated, stepped uint64) time.Duration {
	return time.Duration(emulated)*c.Emulated + time.Duration(stepped)*c.Stepped
}
