package cycle

// A Refusal is the nodes that refused a request for one reason.
type Refusal struct {
	Reason string `json:"reason"`
	// Nodes is unknown if too few nodes were seen to estimate it.
	Nodes Count `json:"nodes"`
	// Estimated is set unless every node was seen in this very attempt. The number
	// of nodes then lies between Low and High. A High of 0 is no limit. With neither Nodes
	// nor Low, the reason was seen only in an earlier attempt.
	Estimated bool  `json:"estimated,omitempty"`
	Low       int64 `json:"low,omitempty"`
	High      int64 `json:"high,omitempty"`
}

// Figure returns the number of nodes, with how well it is known.
func (r *Refusal) Figure() Figure {
	switch {
	case !r.Nodes.Known && r.Low == 0:
		return Figure{Gaps: NotArmed}
	case !r.Nodes.Known:
		return Seen(r.Low, NotArmed)
	case r.Estimated:
		low, high := float64(r.Low), float64(r.High)
		return Figure{Kind: Estimate, Value: float64(r.Nodes.N), Low: low, High: high, Gaps: NotArmed}
	default:
		return Seen(r.Nodes.N, 0)
	}
}

// A FailedWalk is one attempt in which a request was checked against node after node,
// and all of them refused it.
type FailedWalk struct {
	// Offered is how many nodes there were to check.
	Offered Count
	// Refusals begin with the commonest. Evidence says what they rest on.
	Refusals []Refusal
	Evidence Evidence
}

// Evidence says where the refusals of a FailedWalk were seen.
type Evidence uint8

// The kinds of evidence, from the weakest.
const (
	// NoEvidence means that no node was seen to refuse the request.
	NoEvidence Evidence = iota
	// FewNodes means that too few were seen to tell the share of each reason.
	FewNodes
	// SiblingWalk means that all were seen lately, for another request of the same owner.
	SiblingWalk
	// RecentWalk means that all or nearly all were seen for this request, lately or in this attempt.
	RecentWalk
	// ThisWalk means that all were seen in this attempt.
	ThisWalk
)

// OtherReasons stands for the reasons that are past a limit.
const OtherReasons = "other reasons"
