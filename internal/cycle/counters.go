package cycle

import (
	"fmt"
	"slices"
	"strconv"
)

// Counter names one of the five iteration counters.
type Counter string

// The iteration counters.
const (
	RequestsTried  Counter = "requestsTried"
	RequestsPlaced Counter = "requestsPlaced"
	NodesUsed      Counter = "nodesUsed"
	NodeTrials     Counter = "nodeTrials"
	NodesRejected  Counter = "nodesRejected"
)

// CounterNames lists the counters in the order of Counters.All.
var CounterNames = [...]Counter{RequestsTried, RequestsPlaced, NodesUsed, NodeTrials, NodesRejected}

// Counters say how much work a cycle did.
type Counters struct {
	RequestsTried  Count `json:"requestsTried"`
	RequestsPlaced Count `json:"requestsPlaced"`
	NodesUsed      Count `json:"nodesUsed"`
	NodeTrials     Count `json:"nodeTrials"`
	NodesRejected  Count `json:"nodesRejected"`
}

// All returns the counters in the order of CounterNames.
func (c Counters) All() [len(CounterNames)]Count {
	return [...]Count{c.RequestsTried, c.RequestsPlaced, c.NodesUsed, c.NodeTrials, c.NodesRejected}
}

// IsEstimate reports whether the cycle's value for a counter is an estimate.
func (c *Cycle) IsEstimate(name Counter) bool { return slices.Contains(c.Estimated, name) }

// A Count is a number that may not have been measured. The zero Count was not,
// and is null in JSON.
type Count struct {
	N     int64
	Known bool
}

// Counted returns a measured count.
func Counted(n int64) Count { return Count{N: n, Known: true} }

// MarshalJSON writes the number, or null.
func (c Count) MarshalJSON() ([]byte, error) {
	if !c.Known {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, c.N, 10), nil
}

// UnmarshalJSON reads a number, or null.
func (c *Count) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		*c = Count{}
		return nil
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("counter: %w", err)
	}
	*c = Counted(n)
	return nil
}
