package export

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Activities writes each cycle as the tree of YARN's scheduler activities.
type Activities struct{ lines }

// NewActivities returns the output.
func NewActivities(w io.Writer) *Activities { return &Activities{newLines(w)} }

type activities struct {
	Timestamp   int64        `json:"timestamp"`
	DateTime    string       `json:"dateTime"`
	Allocations []allocation `json:"allocations"`
	// Diagnostic says what the trees lack.
	Diagnostic string `json:"diagnostic,omitempty"`
}

type allocation struct {
	Partition string    `json:"partition"`
	Request   string    `json:"updatedContainerId"`
	Final     yarnState `json:"finalAllocationState"`
	Root      *activity `json:"root"`
}

type activity struct {
	Name       string      `json:"name,omitempty"`
	State      yarnState   `json:"allocationState"`
	Diagnostic string      `json:"diagnostic,omitempty"`
	NodeID     string      `json:"nodeId,omitempty"`
	Count      int64       `json:"count,omitempty"`
	NodeIDs    []string    `json:"nodeIds,omitempty"`
	Sampled    bool        `json:"sampled,omitempty"`
	Children   []*activity `json:"children,omitempty"`
}

type yarnState string

const (
	accepted     yarnState = "ACCEPTED"
	skipped      yarnState = "SKIPPED"
	rejected     yarnState = "REJECTED"
	allocated    yarnState = "ALLOCATED"
	reserved     yarnState = "RESERVED"
	reReserved   yarnState = "RE_RESERVED"
	fromReserved yarnState = "ALLOCATED_FROM_RESERVED"
)

// Cycle implements cycle.Output.
func (a *Activities) Cycle(c *cycle.Cycle) error {
	out := activities{Timestamp: c.Start.UnixMilli(), DateTime: c.Start.UTC().Format(time.UnixDate)}
	for _, p := range partitions(c.Root) {
		out.Allocations = append(out.Allocations, p.allocation(c.Placements))
	}
	switch {
	case !c.Complete:
		out.Diagnostic = "incomplete: not all of the cycle was seen"
	case c.Detail == cycle.TierCycle:
		out.Diagnostic = "only the cycle's result was traced throughout"
	}
	return a.encoder.Encode(out)
}

// A partition is the spans in which a cycle worked on one part of the cluster.
type partition struct {
	name  string
	spans []*cycle.Span
}

// partitions splits a cycle. One that names no partition is a single one.
func partitions(root *cycle.Span) (all []partition) {
	for _, s := range root.Children {
		if s.Level != "partition" || s.State == "" {
			continue
		}
		i := slices.IndexFunc(all, func(p partition) bool { return p.name == s.Name })
		if i < 0 {
			i, all = len(all), append(all, partition{name: s.Name})
		}
		all[i].spans = append(all[i].spans, s)
	}
	if len(all) == 0 || all[0].spans[0].Sampled {
		return []partition{{spans: []*cycle.Span{root}}}
	}
	return all
}

// allocation joins the root queue's passes into one node. Every pass is kept,
// since repeated work is what a reader looks for.
func (p partition) allocation(placements []cycle.Placement) allocation {
	a := allocation{Partition: p.name, Final: skipped, Root: &activity{Name: "root", State: skipped}}
	if i := slices.IndexFunc(placements, func(at cycle.Placement) bool { return p.name == "" || at.Scope == p.name }); i >= 0 {
		a.Request = placements[i].Request
	}
	for _, s := range p.spans {
		for _, c := range s.Children {
			switch {
			case c.Level == "queue":
				a.Root.Name, a.Root.Diagnostic = c.Name, cmp.Or(c.Info, a.Root.Diagnostic)
				a.Root.Children = append(a.Root.Children, activitiesBelow(c)...)
			case c.Level != "partition" && c.State != "":
				a.Root.Children = append(a.Root.Children, activityOf(c))
			}
		}
		if final := finalState(s); final != skipped {
			a.Final, a.Root.State = final, accepted
		}
	}
	return a
}

func finalState(s *cycle.Span) yarnState {
	switch {
	case s.Failed || s.State == "" || s.State == "Unreserved":
		return skipped
	case s.State == "Reserved":
		return reserved
	case s.State == "AllocatedReserved":
		return fromReserved
	default:
		return allocated
	}
}

// activitiesBelow leaves out the spans that decide nothing, such as sorts.
func activitiesBelow(s *cycle.Span) (below []*activity) {
	for _, c := range s.Children {
		if c.Phase != "predicates" && (c.State != "" || c.Ended != "") {
			below = append(below, activityOf(c))
		}
	}
	return below
}

func activityOf(s *cycle.Span) *activity {
	a := &activity{Diagnostic: s.Info, Sampled: s.Sampled, Children: activitiesBelow(s)}
	switch final := finalState(s); {
	case s.Ended != "":
		a.State, a.Diagnostic = skipped, "its result was not seen: "+string(s.Ended)
	case s.Failed && s.Level == "request" && s.Phase == "tryReservedAllocate":
		a.State = reReserved
	case s.Failed && s.Level == "request":
		a.State = rejected
	case final == skipped:
		a.State = skipped
	case s.Level != "request" && s.Level != "node":
		a.State = accepted
	case final == reserved:
		a.State = reserved
	default:
		a.State = allocated
	}
	if s.Count > 1 {
		a.Count = s.Count
	}
	switch {
	case s.Level != "node":
		a.Name = strings.Join(s.SomeNames(), ", ")
	case s.Count > 1:
		a.NodeIDs = s.SomeNames()
	default:
		a.NodeID = s.Name
	}
	return a
}
