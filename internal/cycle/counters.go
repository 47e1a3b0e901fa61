package cycle

import (
	"fmt"
	"slices"
	"strconv"
)

// Counter names one of the iteration counters.
type Counter string

// The iteration counters.
const (
	RequestsTried  Counter = "requestsTried"
	RequestsPlaced Counter = "requestsPlaced"
	NodesUsed      Counter = "nodesUsed"
	NodeTrials     Counter = "nodeTrials"
	NodesRejected  Counter = "nodesRejected"
)

// A CounterInfo is all that the outputs need to know of a counter.
type CounterInfo struct {
	Name Counter
	// Label names it in a line of text.
	Label string
	// Metric, Unit and About describe its metric.
	Metric, Unit, About string
	// In returns its place in a cycle's counters.
	In func(*Counters) *Count
}

// CounterTable lists every counter. The outputs go through it, so a new counter needs
// only its field, its row here and the code that counts it.
var CounterTable = [...]CounterInfo{
	{
		Name: RequestsTried, Label: "requests tried", Metric: "schedprobe.requests.tried", Unit: "{request}",
		About: "Distinct requests considered in a cycle",
		In:    func(c *Counters) *Count { return &c.RequestsTried },
	},
	{
		Name: RequestsPlaced, Label: "placed", Metric: "schedprobe.requests.placed", Unit: "{request}",
		About: "Requests that were given a node",
		In:    func(c *Counters) *Count { return &c.RequestsPlaced },
	},
	{
		Name: NodesUsed, Label: "nodes used", Metric: "schedprobe.nodes.used", Unit: "{node}",
		About: "Distinct nodes that a cycle placed requests on",
		In:    func(c *Counters) *Count { return &c.NodesUsed },
	},
	{
		Name: NodeTrials, Label: "node trials", Metric: "schedprobe.node.trials", Unit: "{trial}",
		About: "Checks of one request against one node",
		In:    func(c *Counters) *Count { return &c.NodeTrials },
	},
	{
		Name: NodesRejected, Label: "rejected", Metric: "schedprobe.nodes.rejected", Unit: "{trial}",
		About: "Node trials that failed",
		In:    func(c *Counters) *Count { return &c.NodesRejected },
	},
}

// Counters say how much work a cycle did.
type Counters struct {
	RequestsTried  Count `json:"requestsTried"`
	RequestsPlaced Count `json:"requestsPlaced"`
	NodesUsed      Count `json:"nodesUsed"`
	NodeTrials     Count `json:"nodeTrials"`
	NodesRejected  Count `json:"nodesRejected"`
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
