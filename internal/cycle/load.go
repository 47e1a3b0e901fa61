package cycle

import "time"

// A Load is what regular looks at the scheduler's memory have shown: what it did with its
// time, and what waited for it. What a profile or a binary cannot give is nil or absent.
type Load struct {
	// Split is of the time since the attach, and Recent of the last few seconds.
	Split  Split `json:"split"`
	Recent Split `json:"recent"`
	// Backlog has about one point a second, since the previous summary. The last is the latest look.
	Backlog  []Backlog      `json:"backlog,omitempty"`
	Channels []EventChannel `json:"channels,omitempty"`
	Bindings *BindingTotals `json:"bindings,omitempty"`
	// Pending sums up the latest listing.
	Pending *Pending     `json:"pending,omitempty"`
	Process *ProcessLoad `json:"process,omitempty"`
	// Worked is when a probe last saw a request being tried or placed, or is zero.
	Worked Time `json:"worked,omitzero"`
}

// A Use is what the scheduling loop did with some of its wall time.
type Use string

// The uses. The first three are in cycles or between them. In the next five the loop waits
// for work, and the first of them that applies counts.
const (
	UseRunning Use = "running"
	// UseCPUWait means that it could have run, and had no CPU.
	UseCPUWait Use = "cpuWait"
	// UseBlocked means that it waited for anything but work.
	UseBlocked Use = "blocked"

	// UseSlowBinding means that a binding older than SlowBinding was in flight.
	UseSlowBinding Use = "slowBinding"
	// UseEvents means that events waited in one of the scheduler's channels.
	UseEvents Use = "events"
	// UseBinding means that bindings were in flight, and none was slow.
	UseBinding Use = "binding"
	// UseUnplaced means that requests waited, which it did not try just then.
	UseUnplaced Use = "unplaced"
	// UseIdle means that no request waited and nothing was in flight.
	UseIdle Use = "idle"

	// UseNoWork means that it waited for work, and that what else waited is not known.
	UseNoWork Use = "noWork"
	// UseStopped means that a signal or a debugger had stopped the process.
	UseStopped Use = "stopped"
	// UseUnknown means that the loop was not found, as in a standby, or could not be read.
	UseUnknown Use = "unknown"
)

// Uses lists them all.
var Uses = [...]Use{
	UseRunning, UseCPUWait, UseBlocked, UseSlowBinding, UseEvents, UseBinding, UseUnplaced, UseIdle, UseNoWork,
	UseStopped, UseUnknown,
}

// A Split divides wall time by looks at the scheduler, so each part is an estimate.
type Split struct {
	// Duration is the time that it covers, with so many Looks.
	Duration time.Duration `json:"durationNs"`
	Looks    int           `json:"looks"`
	// Uses add up to Duration. One that was never seen is absent.
	Uses map[Use]time.Duration `json:"uses"`
	// SlowBinding and EventsBehind are the times for which a binding was slow, and for which a
	// channel's lag was over SlowEvent, whatever the loop did meanwhile.
	SlowBinding  time.Duration `json:"slowBindingNs,omitempty"`
	EventsBehind time.Duration `json:"eventsBehindNs,omitempty"`
	// Blocker is what most of the blocked time went to, if that is known.
	Blocker *Hotspot `json:"blocker,omitempty"`
}

// A Backlog is what waited at one moment. What the scheduler does not have, or what could not be read, is absent.
type Backlog struct {
	Time Time `json:"time"`
	// Requests may have each status but StatusBound and StatusBindFailed.
	Requests map[Status]int64 `json:"requests,omitempty"`
	// Events has the length of each channel, by its name.
	Events map[string]int64 `json:"events,omitempty"`
}

// Waiting counts its requests, but for those that are binding.
func (b *Backlog) Waiting() (n int64) {
	for status, count := range b.Requests {
		if status != StatusBinding {
			n += count
		}
	}
	return n
}

// HasQueue reports whether the waiting requests could be counted.
func (b *Backlog) HasQueue() bool { return len(b.Requests) > 0 }

// SlowEvent is the lag from which a channel's reader is behind.
const SlowEvent = 500 * time.Millisecond

// An EventChannel is one through which the scheduler learns of changes, or tells of them.
type EventChannel struct {
	// Name and Carries are the profile's: a field's name, and some words for what goes through it.
	Name    string `json:"name"`
	Carries string `json:"carries,omitempty"`
	// Length is that of the latest look, and Peak the highest of any.
	Length int64 `json:"length"`
	Peak   int64 `json:"peak"`
	// Lag is a lower bound for how long its oldest event has waited, and PeakLag the highest of any look.
	Lag     time.Duration `json:"lagNs"`
	PeakLag time.Duration `json:"peakLagNs"`
	// Reader is where the goroutine that takes its events was seen most while it was behind.
	Reader *Hotspot `json:"reader,omitempty"`
}

// Pending sums up a listing.
type Pending struct {
	Time Time `json:"time"`
	// Requests counts all that waited. Groups holds the largest few groups of them.
	Requests Figure         `json:"requests"`
	Groups   []PendingGroup `json:"groups,omitempty"`
	Holds    []Hold         `json:"holds,omitempty"`
}

// A PendingGroup is the requests that have one status and one reason, whatever numbers its text had.
type PendingGroup struct {
	Status Status       `json:"status"`
	Cause  BindingCause `json:"cause,omitempty"`
	Count  int          `json:"count"`
	// Reason, Oldest and Waited are of the one that has waited longest.
	Reason string        `json:"reason,omitempty"`
	Oldest string        `json:"oldest"`
	Waited time.Duration `json:"waitedNs,omitempty"`
}

// WaitTotals describes the waits that were seen to end, since the attach.
type WaitTotals struct {
	// Gaps say why other requests may have been bound too.
	Gaps Gaps `json:"gaps,omitzero"`
	// Threshold is the length above which a wait is kept. Kept counts those that were, and
	// Capped those that would have been but for the cap on their rate.
	Threshold time.Duration `json:"thresholdNs"`
	Kept      uint64        `json:"kept"`
	Capped    uint64        `json:"capped,omitempty"`
	// Dropped counts the kept ones that an output was too slow to take.
	Dropped uint64 `json:"dropped,omitempty"`
	// Coarse counts those whose start is known only to the second.
	Coarse uint64 `json:"coarse,omitempty"`
	// Total is of the whole waits. Stages has, for each stage, the waits that were seen in it.
	Total  Lengths           `json:"total"`
	Stages map[Stage]Lengths `json:"stages,omitempty"`
	// Failures holds the commonest few errors of bindings.
	Failures []BindingFailure `json:"bindingFailures,omitempty"`
}

// Lengths describes some lengths of time. Its quantiles are within 1%.
type Lengths struct {
	Count   uint64        `json:"count"`
	Sum     time.Duration `json:"sumNs"`
	P50     time.Duration `json:"p50Ns"`
	P99     time.Duration `json:"p99Ns"`
	Longest time.Duration `json:"longestNs"`
}
