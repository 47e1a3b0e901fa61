package cycle

import "time"

// Samples says what all cycles did with their time, slow or not. Overdue cycles are watched
// closely. The rest of the time is estimated from a few looks a second, at random moments.
type Samples struct {
	// Time is the time in cycles. Watched is the part of it that was watched, and Looks stand for the rest.
	Time    time.Duration `json:"timeNs"`
	Watched time.Duration `json:"watchedNs"`
	Looks   int           `json:"looks"`
	// Causes add up to Time. Hotspots and Focus are as in a Diagnosis.
	Causes   map[Cause]time.Duration `json:"causes"`
	Hotspots []Hotspot               `json:"hotspots,omitempty"`
	Focus    *Focus                  `json:"focus,omitempty"`
	// Frames is the tree of the stacks. Each frame comes after its caller, and before that caller's next callee.
	Frames []SampledFrame `json:"frames,omitempty"`
}

// A SampledFrame is a function, as it was reached by one chain of calls and with one cause.
type SampledFrame struct {
	Cause Cause `json:"cause"`
	// Depth is 0 for the outermost.
	Depth    int    `json:"depth"`
	Function string `json:"function"`
	// Time includes that of its callees.
	Time time.Duration `json:"timeNs"`
}

// A SampledCall is a SampledFrame in its tree. One that stands for a cause has no function.
type SampledCall struct {
	SampledFrame
	Callees []*SampledCall
}

// Self is its time outside its callees.
func (c *SampledCall) Self() time.Duration {
	self := c.Time
	for _, callee := range c.Callees {
		self -= callee.Time
	}
	return self
}

// maxSampledDepth is that of the deepest stack that is taken.
const maxSampledDepth = 256

// Tree returns one call for each cause that has any time, with its stacks below. A recording
// may hold anything, so a frame that has no place is left out, and none outlasts its caller.
func (s *Samples) Tree() (tops []*SampledCall) {
	for _, cause := range Causes {
		if s.Causes[cause] <= 0 {
			continue
		}
		top := &SampledCall{SampledFrame: SampledFrame{Cause: cause, Depth: -1, Time: s.Causes[cause]}}
		tops = append(tops, top)
		// open holds the chain that leads to the latest frame, and left the time that each has not given away.
		open, left := []*SampledCall{top}, []time.Duration{top.Time}
		for _, f := range s.Frames {
			if f.Cause != cause || f.Depth < 0 || f.Depth >= min(len(open), maxSampledDepth) {
				continue
			}
			f.Time = max(min(f.Time, left[f.Depth]), 0)
			left[f.Depth] -= f.Time
			call := &SampledCall{SampledFrame: f}
			caller := open[f.Depth]
			caller.Callees = append(caller.Callees, call)
			open = append(open[:f.Depth+1], call)
			left = append(left[:f.Depth+1], f.Time)
		}
	}
	return tops
}
