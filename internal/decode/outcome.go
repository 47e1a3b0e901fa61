package decode

import (
	"math"
	"strconv"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A verdict is how a call turned out.
type verdict struct {
	state, info string
	failed      bool
	drop        bool
	// exhausted is set if the call tried every node that it could.
	exhausted bool
	// fit and refused are the scheduler's own counts of nodes, if counted is set.
	counted      bool
	fit, refused int64
}

// judge applies the first of a hook's outcomes whose conditions hold.
func (d *draft) judge(f *frame) verdict {
	v := verdict{info: f.note}
	for i := range f.hook.Outcomes {
		o := &f.hook.Outcomes[i]
		holds, known := f.meets(o.When)
		if !known {
			return verdict{state: cycle.Unreadable}
		}
		if holds {
			v = d.apply(f, o)
			break
		}
	}
	if v.info == "" && !v.drop {
		v.info = d.explainRest(f)
	}
	return v
}

func (f *frame) meets(conditions []plan.Condition) (holds, known bool) {
	for i := range conditions {
		c := &conditions[i]
		v := &f.values[c.Slot]
		if v.faulted {
			return false, false
		}
		if equal := v.text == c.Text && v.number == c.Number; equal == c.Not {
			return false, true
		}
	}
	return true, true
}

func (d *draft) apply(f *frame, o *plan.Outcome) verdict {
	if o.Drop {
		return verdict{drop: true}
	}
	p := d.dec.plan.Profile
	v := verdict{state: d.words(f, &o.State), exhausted: o.Explain == profile.Trials}
	if o.Inherit != "" && f.whole >= max(f.hook.Tier, cycle.TierObject) {
		v.state = inherit(p, f, o.Inherit, v.state)
	}
	v.failed = p.IsFailure(v.state)
	if o.Counts {
		fit, refused := f.value(o.Fit), f.value(o.Refused)
		v.fit, v.refused = fit.number, refused.number
		v.counted = !fit.faulted && !refused.faulted && min(v.fit, v.refused) >= 0 && max(v.fit, v.refused) <= math.MaxInt32
	}

	switch o.Explain {
	case profile.Trials:
		v.info = d.explainTrials(f)
	case profile.Last:
		v.info = f.lastInfo
	default:
	}
	if v.info == "" {
		v.info = f.note
	}
	if v.info == "" && (o.Explain != profile.Last || f.whole == cycle.TierNode) { // else the reason may have gone unseen
		v.info = d.words(f, &o.Info)
	}
	return v
}

// inherit returns the state that a span takes from its children. A failure below
// never overrides a success that the span itself returned.
func inherit(p *profile.Profile, f *frame, from profile.Child, own string) string {
	state := f.firstState
	if from == profile.Last {
		state = f.lastState
	}
	if state == "" {
		state = p.Failures[0]
	}
	if p.IsFailure(state) && own != "" && !p.IsFailure(own) {
		return own
	}
	return state
}

func (d *draft) words(f *frame, t *plan.Text) string {
	if t.Slot == plan.NoSlot {
		return t.Literal
	}
	v := f.value(t.Slot)
	switch n := v.number; {
	case t.Enum == nil || v.faulted:
		return v.text
	case n >= 0 && n < int64(len(t.Enum)):
		return t.Enum[n]
	default:
		start := len(d.text)
		d.text = strconv.AppendInt(d.text, n, 10)
		return d.textFrom(start)
	}
}
