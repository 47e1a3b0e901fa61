package estimate

import (
	"math"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A WalkModel says how many nodes a walk tries when its trials are not probed.
// It learns from the walks that were seen whole.
type WalkModel struct {
	// reach is the share of the nodes on offer that a walk tries if all of them refuse.
	reach movingMean
	// untilFit is how many nodes a walk tries that finds one.
	untilFit movingMean
}

// NewWalkModel returns a model in which a walk either tries every node, or stops at the first.
func NewWalkModel() WalkModel {
	return WalkModel{reach: movingMean{value: 1}, untilFit: movingMean{value: 1}}
}

// learningRate lets the model follow a change of load within some tens of walks.
const learningRate = 0.1

// A movingMean is the plain mean of its first few samples, so that its initial guess is gone after the first.
type movingMean struct {
	value   float64
	samples int
}

func (m *movingMean) add(sample float64) {
	m.samples++
	m.value += max(1/float64(m.samples), learningRate) * (sample - m.value)
}

// Learn takes a walk that was seen whole.
func (m *WalkModel) Learn(offered, trials int64, allRefused bool) {
	switch {
	case offered <= 0:
	case allRefused:
		m.reach.add(float64(trials) / float64(offered))
	default:
		m.untilFit.add(float64(trials))
	}
}

// Trials estimates the nodes that a walk tried.
func (m *WalkModel) Trials(offered int64, allRefused bool) float64 {
	if allRefused {
		return float64(offered) * m.reach.value
	}
	return min(m.untilFit.value, float64(offered))
}

// Neighbours in a scheduler's order of nodes are alike, so a part of a walk says nothing
// about the rest. It gives an estimate only if it is nearly all of the walk.
const nearlyAll = 0.9

// IsNearlyAll reports whether the reasons of so many nodes describe a whole walk.
func IsNearlyAll(seen, offered int64) bool {
	return offered > 0 && float64(seen) >= nearlyAll*float64(offered)
}

// Refused returns the refusal for one reason, which so many nodes were seen to give. Of the nodes
// that were offered to the walk, seen is how many gave any reason that is known.
func Refused(reason string, nodes, seen, offered int64) cycle.Refusal {
	r := cycle.Refusal{Reason: reason, Estimated: true, Low: nodes}
	if offered > 0 {
		r.High = nodes + max(offered-seen, 0)
	}
	if IsNearlyAll(seen, offered) {
		r.Nodes = cycle.Counted(min(max(nodes*offered/seen, r.Low), r.High))
	}
	return r
}

// A cluster changes, so an earlier walk tells of this one only within a margin that grows with its age.
const (
	freshMargin    = 0.01
	marginInSecond = 0.0015
	// siblingMargin is added for the walk of another request.
	siblingMargin = 0.03
)

// Hinted returns a refusal whose number of nodes is only a hint, so that its interval allows any.
func Hinted(r cycle.Refusal, offered int64) cycle.Refusal {
	r.Estimated, r.Low, r.High = true, 0, max(offered, r.Nodes.N)
	return r
}

// Recalled returns what a refusal of an earlier walk says of the present one.
func Recalled(earlier cycle.Refusal, age time.Duration, offered int64, ofSibling bool) cycle.Refusal {
	r := earlier
	if !r.Nodes.Known {
		r.Low, r.High = 0, 0
		return r
	}
	if !r.Estimated {
		r.Estimated, r.Low, r.High = true, r.Nodes.N, r.Nodes.N
	}
	share := freshMargin + marginInSecond*age.Seconds()
	if ofSibling {
		share += siblingMargin
	}
	nodes := max(offered, r.High)
	margin := int64(math.Ceil(share * float64(nodes)))
	r.Low, r.High = max(r.Low-margin, 0), min(r.High+margin, nodes)
	return r
}
