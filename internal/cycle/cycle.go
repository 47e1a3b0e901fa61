// Package cycle is the model that every other package uses: scheduling
// cycles, their spans, and totals over them. Its JSON keys are the output
// contract, so a key may be added but never changed.
package cycle

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Cycle is one turn of a scheduler's loop.
type Cycle struct {
	// Number counts every cycle of the attachment from 0, kept or not.
	Number   uint64        `json:"number"`
	TraceID  TraceID       `json:"traceId"`
	Start    Time          `json:"start"`
	Duration time.Duration `json:"durationNs"`
	// Untimed is set if its start was not seen, so that Start and Duration are estimates.
	Untimed *LengthRange `json:"untimed,omitempty"`
	// Rest is the time since the previous cycle ended; nil if that was not seen.
	Rest *time.Duration `json:"gapNs"`
	// Detail is the deepest tier that was armed for the whole cycle.
	Detail Tier `json:"detail"`
	// Complete is false if events were lost, or calls were left out at a limit.
	Complete   bool   `json:"complete"`
	LostEvents uint64 `json:"lostEvents"`
	// Overhead estimates what its hits took from all threads. The root's is their part of Duration.
	Overhead time.Duration `json:"overheadNs"`
	Counters Counters      `json:"counters"`
	// Estimated names the counters that are estimates.
	Estimated  []Counter   `json:"estimated"`
	Placements []Placement `json:"placements,omitempty"`
	Diagnosis
	Root *Span `json:"root"`
}

// A LengthRange holds the true length of a cycle whose start was not seen.
type LengthRange struct {
	// Shortest is 0 unless a look at the scheduler has found the cycle under way.
	Shortest time.Duration `json:"shortestNs"`
	Longest  time.Duration `json:"longestNs"`
}

// Length returns the cycle's Duration, marked as an estimate if it is one.
func (c *Cycle) Length() Figure {
	if c.Untimed == nil {
		return Seen(float64(c.Duration), 0)
	}
	return Figure{
		Kind: Estimate, Value: float64(c.Duration), Gaps: NotArmed,
		Low: float64(c.Untimed.Shortest), High: float64(c.Untimed.Longest),
	}
}

// An Async is work that has outlived its cycle, such as a binding. It is no part
// of the cycle's length.
type Async struct {
	// Number, TraceID and Start are the cycle's, from whose start offsets count.
	Number     uint64  `json:"number"`
	TraceID    TraceID `json:"traceId"`
	Start      Time    `json:"start"`
	Detail     Tier    `json:"detail"`
	Complete   bool    `json:"complete"`
	LostEvents uint64  `json:"lostEvents"`
	Root       *Span   `json:"root"`
}

// A Placement is a request that was given a node.
type Placement struct {
	// Scope is the name of the span that placed it, such as a partition.
	Scope   string `json:"scope,omitempty"`
	Request string `json:"request"`
	Node    string `json:"node"`
}

// TraceID is a cycle's id in OTLP.
type TraceID [16]byte

// NewTraceID draws an id.
func NewTraceID(random *rand.PCG) (id TraceID) {
	binary.BigEndian.PutUint64(id[:], random.Uint64())
	binary.BigEndian.PutUint64(id[8:], random.Uint64()|1) // All zeros is no id.
	return id
}

// MarshalText writes the id as 32 hexadecimal digits.
func (id TraceID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads what MarshalText writes.
func (id *TraceID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("trace id %q is not 32 hexadecimal digits", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}

// Time is a wall-clock time that is written in UTC with all nine digits of its
// nanoseconds, so that its text sorts as it does.
type Time struct{ time.Time }

// MarshalJSON writes the time as an RFC 3339 string.
func (t Time) MarshalJSON() ([]byte, error) {
	return t.UTC().AppendFormat(nil, `"2006-01-02T15:04:05.000000000Z"`), nil
}
