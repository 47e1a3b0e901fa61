// Package state reads what a profile names of a scheduler's state out of its memory, with
// no trap: the lengths of its queues, and the requests that wait in them.
package state

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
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
	Entries    []Entry
	// Searched, Dropped and Gaps are as in a cycle.Listing.
	Searched string
	Dropped  int
	Gaps     cycle.Gaps
}

// An Entry is one request, as the scheduler's memory has it. What its profile does not read is zero.
type Entry struct {
	// Name, Alias, Owners, Reason and Node are as in a cycle.Wait.
	Name, Alias  string
	Owners       []string
	Reason, Node string
	Status       cycle.Status
	Attempts     cycle.Count
	Priority     *int64

	// Created has no fraction of a second if it comes from an API server.
	Created time.Time
	// FirstQueued is when it first could have been tried, that is, after any gate.
	FirstQueued time.Time
	// Since is when its latest attempt failed or, before the first, when it arrived. For a request
	// that is binding it is the start of the attempt that placed it, and for a bound one its binding.
	Since time.Time
}
