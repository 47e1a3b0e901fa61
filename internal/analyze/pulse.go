package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Beat is all cycles of one window, or of some that follow each other.
type Beat struct {
	End      time.Time
	Duration time.Duration
	Cycles   uint64
	// P50 and P99 are the highest of any of its windows; 0 if there was no cycle.
	P50, P99 time.Duration
}

// Rate is its cycles a second.
func (b Beat) Rate() float64 { return float64(b.Cycles) / max(b.Duration.Seconds(), 1e-3) }

// A Pulse is the beats of an attachment, in order.
type Pulse []Beat

const maxBeats = 2048

// add takes the window of a summary. A pulse that is full is first halved.
func (p *Pulse) add(s *cycle.Summary) {
	if len(*p) == maxBeats {
		*p = p.Within(maxBeats / 2)
	}
	b := Beat{End: s.Time.Time, Duration: s.Window.Duration}
	if root := rootOf(s); root != nil {
		if op := find(s.Window.Operations, root.Level, root.Phase); op != nil {
			b.Cycles, b.P50, b.P99 = op.Calls(), op.P50, op.P99
		}
	}
	*p = append(*p, b)
}

// Within returns the pulse in at most n beats.
func (p Pulse) Within(n int) Pulse {
	if len(p) <= n {
		return p
	}
	fewer := make(Pulse, n)
	for i, b := range p {
		f := &fewer[i*n/len(p)]
		*f = Beat{b.End, f.Duration + b.Duration, f.Cycles + b.Cycles, max(f.P50, b.P50), max(f.P99, b.P99)}
	}
	return fewer
}

// rootOf returns the operation of the cycle itself, which is the first, or nil if none has returned.
func rootOf(s *cycle.Summary) *cycle.Operation {
	if s == nil || len(s.Operations) == 0 || s.Traced[cycle.TierCycle] == 0 {
		return nil
	}
	return &s.Operations[0]
}

func find(ops []cycle.Operation, level, phase string) *cycle.Operation {
	for i := range ops {
		if ops[i].Level == level && ops[i].Phase == phase {
			return &ops[i]
		}
	}
	return nil
}
