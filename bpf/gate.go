package bpf

import "github.com/schedprobe/schedprobe/internal/cycle"

// A Group is some probes that are armed together: those of a tier, or the root's exits.
type Group uint8

// The groups that are no tier, and their number.
const (
	// Ends holds the root's exits, if they can count the cycles without its entry.
	Ends      = Group(ProbeConstantGROUP_ENDS)
	NumGroups = Group(ProbeConstantGROUPS)
)

// Groups lists them in the order in which they are armed. An Arming counts them from the first.
var Groups = [NumGroups]Group{Ends, Group(cycle.TierCycle), Group(cycle.TierObject), Group(cycle.TierNode)}

// A Gate tells the program which groups may write records. It counts, for each group, how
// often it was armed or disarmed, and a group is armed while its count is odd.
type Gate uint64

const (
	groupBits = Group(ProbeConstantGROUP_BITS)
	groupMask = 1<<groupBits - 1
)

// GateOf returns the gate as it was when a record was written.
func GateOf(h *ProbeHeader) Gate { return Gate(h.GateHigh)<<32 | Gate(h.Gate) }

// Stamp writes the gate into a record's header, as the program does.
func (g Gate) Stamp(h *ProbeHeader) { h.Gate, h.GateHigh = uint32(g), uint16(g>>32) }

// GroupEpoch returns how often a group was armed or disarmed. The count wraps.
func (g Gate) GroupEpoch(group Group) uint32 { return uint32(g >> (groupBits * group) & groupMask) }

// EpochAfter returns the epoch of a group that was armed or disarmed so often.
func EpochAfter(changes uint64) uint32 { return uint32(changes & groupMask) }

// Epoch returns that of a tier.
func (g Gate) Epoch(t cycle.Tier) uint32 { return g.GroupEpoch(Group(t)) }

// Opens reports whether the probes of a group write records.
func (g Gate) Opens(group Group) bool { return g.GroupEpoch(group)&1 == 1 }

// Armed reports whether those of a tier do.
func (g Gate) Armed(t cycle.Tier) bool { return g.Opens(Group(t)) }

// Arming returns how many groups are armed.
func (g Gate) Arming() (a cycle.Arming) {
	for int(a) < len(Groups) && g.Opens(Groups[a]) {
		a++
	}
	return a
}

// Tiers is how many tiers are armed, from the root down.
func (g Gate) Tiers() cycle.Tier { return g.Arming().Tiers() }

// With returns the gate with so many groups armed, and no others.
func (g Gate) With(a cycle.Arming) Gate {
	for i, group := range Groups {
		if g.Opens(group) == (i < int(a)) {
			continue
		}
		shift := groupBits * group
		next := Gate((g.GroupEpoch(group) + 1) & groupMask)
		g = g&^(groupMask<<shift) | next<<shift
	}
	return g
}

// Cookie returns the attach cookie of a site whose group is armed in g.
func (g Gate) Cookie(site int, group Group) uint64 {
	return uint64(g.GroupEpoch(group))<<32 | uint64(site)
}

// NoSite is a cookie at which the program returns at once.
const NoSite = 1<<32 - 1
