// Package state reads what a profile names of a scheduler's state out of its memory, with
// no trap: the lengths of its queues, and the requests that wait in them.
package state

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// Lengths are those of the scheduler's queues and channels at one moment. One that could not be read is absent.
type Lengths struct {
	// Requests is empty for a scheduler that keeps no such counts. Where gated requests lie among
	// the parked ones, they are counted as parked, and only a Snapshot tells them apart.
	Requests map[cycle.Status]int64
	Channels []Channel
}

// A Channel is a buffered channel of events at one moment.
type Channel struct {
	// Name and Carries are the profile's.
	Name, Carries    string
	Length, Capacity int64
	// Head is the place in its buffer of the oldest event. It goes up by one, modulo Capacity,
	// for each event that is taken from the buffer.
	Head int64
}

// A Snapshot is the requests that one pass over the scheduler's memory has found, each once.
type Snapshot struct {
	// Start and End are those of the pass.
	Start, End time.Time
	Entries    []*Entry
	// Statuses are those that a request in one of the scheduler's lists can have.
	Statuses []cycle.Status
	// These are as in a cycle.Listing.
	Searched string
	Similar  []string
	Dropped  int
	Gaps     cycle.Gaps
	Holds    []cycle.Hold
}

// An Entry is one request, as the scheduler's memory has it. What its profile does not read is zero.
type Entry struct {
	// These are as in a cycle.Wait.
	Name, Alias  string
	Owners       []string
	Reason, Node string
	Status       cycle.Status
	Priority     cycle.Count
	cycle.Stamps
	Cause cycle.BindingCause
	// InCall is set if it is in no list, but is being tried or bound.
	InCall bool
	// OnlyAskedFor is set if it does not wait, and is here only because its name was asked for.
	OnlyAskedFor  bool
	isOnlySimilar bool
}

// A Binding is one that is under way.
type Binding struct {
	Goroutine memory.Goroutine
	Request   string
	Since     time.Time
	Cause     cycle.BindingCause
}
