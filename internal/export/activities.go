package export

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Activities is one cycle in the shape of YARN's scheduler activities. It is meant to be written as JSON.
type Activities struct {
	Timestamp   int64        `json:"timestamp"`
	DateTime    string       `json:"dateTime"`
	Allocations []allocation `json:"allocations"`
	// Diagnostic says what the trees lack.
	Diagnostic string `json:"diagnostic,omitempty"`
}

// An allocation is what a cycle did in one partition.
type allocation struct {
	Partition string    `json:"partition"`
	Request   string    `json:"updatedContainerId"`
	Final     yarnState `json:"finalAllocationState"`
	Root      *activity `json:"root"`
}

// An activity is one decision, about a queue, an application, a request or a node.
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
	accepted   yarnState = "ACCEPTED"
	skipped    yarnState = "SKIPPED"
	rejected   yarnState = "REJECTED"
	allocated  yarnState = "ALLOCATED"
	reserved   yarnState = "RESERVED"
	reReserved yarnState = "RE_RESERVED"
)

type activitiesOutput struct {
	jsonLines
	header *cycle.Header
}

func openActivities(to Destination) File {
	return perCycleFile(func() cycle.Output { return &activitiesOutput{jsonLines: jsonLines{out: to.Out}} })
}

func (o *activitiesOutput) Header(h *cycle.Header) error {
	o.header = h
	return nil
}

func (o *activitiesOutput) Cycle(c *cycle.Cycle) error {
	return cycle.NewEncoder(o.out).Encode(ActivitiesOf(o.header, c))
}

// ActivitiesOf translates a cycle, by the mapping in its header's vocabulary.
func ActivitiesOf(h *cycle.Header, c *cycle.Cycle) Activities {
	t := translator{mapping: &h.Vocabulary.Activities, levels: h.Levels, cycle: c}
	out := Activities{Timestamp: c.Start.UnixMilli(), DateTime: c.Start.UTC().Format(time.UnixDate)}
	for _, p := range t.partitions() {
		out.Allocations = append(out.Allocations, t.allocation(p))
	}
	switch {
	case !c.Complete:
		out.Diagnostic = "incomplete: not all of the cycle was seen"
	case !hasKnownResult(c.Root):
		out.Diagnostic = "the cycle's result is not known"
	case c.Detail > cycle.TierCycle && !c.Root.Failed && !c.Counters.RequestsPlaced.Known:
		out.Diagnostic = "what the cycle placed is not known"
	case c.Detail == cycle.TierCycle:
		out.Diagnostic = "only the cycle's result was traced for the whole cycle"
	}
	return out
}

// A translator turns the spans of one cycle into activities.
type translator struct {
	mapping *cycle.ActivityMapping
	levels  cycle.Levels
	cycle   *cycle.Cycle
	// showsChosenNode is set once a node has been shown as allocated.
	showsChosenNode bool
}

// A partition is the spans in which a cycle worked on one part of the cluster.
type partition struct {
	name  string
	spans []*cycle.Span
}

// hasLevel reports whether a span is of a level, which is "" if the profile has no such level.
func hasLevel(s *cycle.Span, level string) bool { return level != "" && s.Level == level }

func hasKnownResult(s *cycle.Span) bool {
	return s.Result() == cycle.Succeeded || s.Result() == cycle.Failed
}

// partitions splits the cycle. One that names no partition is a single one.
func (t *translator) partitions() (all []partition) {
	root := t.cycle.Root
	for _, s := range root.Children {
		if !hasLevel(s, t.mapping.Partition) || s.State == "" {
			continue
		}
		i := slices.IndexFunc(all, func(p partition) bool { return p.name == s.Name })
		if i < 0 {
			i = len(all)
			all = append(all, partition{name: s.Name})
		}
		all[i].spans = append(all[i].spans, s)
	}
	if len(all) == 0 || all[0].spans[0].Sampled {
		return []partition{{spans: []*cycle.Span{root}}}
	}
	return all
}

// allocation joins the root queue's passes into one activity. Every pass is kept,
// since repeated work is what a reader looks for.
func (t *translator) allocation(p partition) allocation {
	root := &activity{Name: "root", State: skipped}
	a := allocation{Partition: p.name, Final: skipped, Root: root}
	placement, placed := t.placementIn(p)
	a.Request = placement.Request
	for _, s := range p.spans {
		for _, c := range s.Children {
			switch {
			case hasLevel(c, t.mapping.Queue):
				root.Name = c.Name
				root.Diagnostic = cmp.Or(c.Info, root.Diagnostic)
				root.Children = append(root.Children, t.activitiesBelow(c)...)
			case !hasLevel(c, t.mapping.Partition):
				root.Children = t.appendActivities(root.Children, c)
			}
		}
		if final := t.finalState(s, placed); final != skipped {
			a.Final, root.State = final, accepted
		}
	}
	// Where the cycle is one request, its node may be folded among those that fit, or not traced.
	rootIsRequest := hasLevel(t.cycle.Root, t.levels.Request)
	if rootIsRequest && placement.Node != "" && !t.showsChosenNode {
		root.Children = append(root.Children, &activity{State: allocated, NodeID: placement.Node})
	}
	return a
}

// placementIn returns the first placement in a partition.
func (t *translator) placementIn(p partition) (_ cycle.Placement, found bool) {
	for _, placement := range t.cycle.Placements {
		if p.name == "" || placement.Scope == p.name {
			return placement, true
		}
	}
	return cycle.Placement{}, false
}

// mappedState returns the state that the profile gives to a span's own.
func (t *translator) mappedState(s *cycle.Span) (_ yarnState, found bool) {
	state, found := t.mapping.States[s.State]
	return yarnState(state), found
}

// finalState returns the result of a partition's span, or of the root.
func (t *translator) finalState(s *cycle.Span, placed bool) yarnState {
	if state, ok := t.mappedState(s); ok {
		return state
	}
	knownToPlaceNothing := t.cycle.Counters.RequestsPlaced == cycle.Counted(0)
	switch {
	case s.Failed:
		return skipped
	case placed:
		return allocated
	case s.State == "" || !hasKnownResult(s) || knownToPlaceNothing:
		return skipped
	default:
		return allocated
	}
}

func (t *translator) activitiesBelow(s *cycle.Span) (below []*activity) {
	for _, c := range s.Children {
		below = t.appendActivities(below, c)
	}
	return below
}

// appendActivities adds a span's activity to a list. A span that decides nothing, such as
// a sort, has none, and the decisions below it take its place.
func (t *translator) appendActivities(list []*activity, s *cycle.Span) []*activity {
	switch {
	case slices.Contains(t.mapping.Omit, s.Phase):
		return list
	case s.State == "" && hasKnownResult(s):
		return append(list, t.activitiesBelow(s)...)
	default:
		return append(list, t.activity(s))
	}
}

func (t *translator) activity(s *cycle.Span) *activity {
	a := &activity{State: t.state(s), Diagnostic: s.Info, Sampled: s.Sampled, Children: t.activitiesBelow(s)}
	switch s.Result() {
	case cycle.NoReturn:
		a.Diagnostic = "the result of this step was not seen: " + string(s.Ended)
	case cycle.ResultUnknown:
		a.Diagnostic = "the result of this step is not known"
	}
	if s.Count > 1 {
		a.Count = s.Count
	}
	switch {
	case !hasLevel(s, t.levels.Node):
		a.Name = strings.Join(s.SomeNames(), ", ")
	case s.Count > 1:
		a.NodeIDs = s.SomeNames()
	default:
		a.NodeID = s.Name
		t.showsChosenNode = t.showsChosenNode || a.State == allocated
	}
	return a
}

// state returns the state of a span's activity. In YARN only a request or a node is
// allocated or reserved, and what leads to one is accepted.
func (t *translator) state(s *cycle.Span) yarnState {
	isRequest, isNode := hasLevel(s, t.levels.Request), hasLevel(s, t.levels.Node)
	mapped, isMapped := t.mappedState(s)
	refused := s.Failed && !isMapped
	switch {
	case !hasKnownResult(s) || mapped == skipped:
		return skipped
	case refused && !isRequest:
		return skipped
	case refused && slices.Contains(t.mapping.ReReserved, s.Phase):
		return reReserved
	case refused:
		return rejected
	case !isRequest && !isNode:
		return accepted
	case mapped == reserved:
		return reserved
	case isMapped || isRequest || t.isChosenNode(s):
		return allocated
	default:
		return accepted // the node fits, and another was chosen
	}
}

func (t *translator) isChosenNode(s *cycle.Span) bool {
	isOn := func(p cycle.Placement) bool { return p.Node == s.Name }
	return s.Count == 1 && slices.ContainsFunc(t.cycle.Placements, isOn)
}
