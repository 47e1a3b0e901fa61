package interpret

import (
	"math"
	"slices"
	"strconv"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// An outcome is how a call turned out. Its texts stay valid for good.
type outcome struct {
	state, info string
	result      cycle.Result
}

// A callResult is all that a profile's outcomes say of one call.
type callResult struct {
	outcome
	// drop is set if the call is left out. mayBeDropped is set if that could not be told.
	drop, mayBeDropped bool
	// explains is set if its info is the reason for a refusal, which no call around it repeats.
	explains bool
	// walk is set if every node refused it. It is valid until the next call ends.
	walk *cycle.FailedWalk
	// fit and refused are the scheduler's own counts of nodes, if counted is set.
	counted      bool
	fit, refused int64
}

// evaluate applies the first of a hook's outcomes whose conditions hold.
func (t *tree) evaluate(f *frame, v *callResult) {
	v.info, v.result = f.note, cycle.Succeeded
	if f.Hook.OutcomeLost {
		v.result = cycle.ResultUnknown
	}
	for i := range f.Hook.Outcomes {
		o := &f.Hook.Outcomes[i]
		holds, known := meets(f.Call, o.When)
		if !known {
			v.outcome = outcome{state: cycle.Unreadable, result: cycle.ResultUnknown}
			v.mayBeDropped = slices.ContainsFunc(f.Hook.Outcomes[i:], func(o plan.Outcome) bool { return o.Drop })
			return
		}
		if holds {
			t.apply(f, o, v)
			break
		}
	}
	if v.drop {
		return
	}
	if f.followerInfo != "" {
		v.info = f.followerInfo
	}
	if v.info == "" {
		v.info = t.explainRest(f)
		return
	}
	isRefusal := v.result == cycle.Failed || v.walk != nil
	isRequest := f.Hook.Level == t.in.requestLevel
	mayExplain := isRequest || !f.inRequest && !f.explained
	v.explains = isRefusal && f.Hook.Tier < cycle.TierNode && mayExplain
}

func meets(call *decode.Call, conditions []plan.Condition) (holds, known bool) {
	for i := range conditions {
		c := &conditions[i]
		v := call.Value(c.Slot)
		if v.Unreadable {
			return false, false
		}
		equal := v.Text == c.Text && v.Number == c.Number
		if equal == c.Not {
			return false, true
		}
	}
	return true, true
}

func (t *tree) apply(f *frame, o *plan.Outcome, v *callResult) {
	if o.Drop {
		v.drop, v.info = true, ""
		return
	}
	t.applyState(f, o, v)
	if o.Counts {
		fit, refused := f.Value(o.Fit), f.Value(o.Refused)
		v.fit, v.refused = fit.Number, refused.Number
		inRange := min(v.fit, v.refused) >= 0 && max(v.fit, v.refused) <= math.MaxInt32
		v.counted = inRange && !fit.Unreadable && !refused.Unreadable
	}

	v.info = ""
	switch o.Explain {
	case profile.Trials:
		v.walk = t.explainWalk(f)
		t.in.scratch = words.AppendWalk(t.in.scratch[:0], v.walk, t.in.plan.Profile.Reasons)
		v.info = t.in.texts.keep(stringView(t.in.scratch))
	case profile.Last:
		v.info = f.lastInfo
	default:
	}
	if v.info == "" {
		v.info = f.note
	}
	// The outcome's own info stands in for the last child's only if no child can have gone unseen.
	if v.info == "" && (o.Explain != profile.Last || f.Traced == cycle.TierNode) {
		v.info = t.textOf(f, &o.Info)
	}
}

func (t *tree) applyState(f *frame, o *plan.Outcome, v *callResult) {
	p := t.in.plan.Profile
	own := t.textOf(f, &o.State)
	v.state = own
	inherits := o.Inherit != "" && f.Traced >= max(f.Hook.Tier, cycle.TierObject)
	if inherits {
		v.state = f.inheritedState(p, o.Inherit, own)
	}
	// A span of the cycle tier is often seen without its children. Whether it failed must not
	// depend on that, so only its own state decides.
	deciding := v.state
	if f.Hook.Tier == cycle.TierCycle && own != "" {
		deciding = own
		if v.state == cycle.Unreadable {
			v.state = own
		}
	}
	switch {
	case deciding == cycle.Unreadable || deciding == "" && o.Inherit != "":
		v.result = cycle.ResultUnknown
	case p.IsFailure(deciding):
		v.result = cycle.Failed
	}
}

// inheritedState returns the state that a span takes from its children. A failure below
// never overrides a success that the span itself returned.
func (f *frame) inheritedState(p *profile.Profile, from profile.Child, own string) string {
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

// textOf returns a state or an info, which stays valid for good.
func (t *tree) textOf(f *frame, text *plan.Text) string {
	if text.Slot == plan.NoSlot {
		return text.Literal
	}
	v := f.Value(text.Slot)
	switch {
	case text.Enum == nil || v.Unreadable:
		return t.in.texts.keep(v.Text)
	case v.Number >= 0 && v.Number < int64(len(text.Enum)):
		return text.Enum[v.Number]
	default:
		t.in.scratch = strconv.AppendInt(t.in.scratch[:0], v.Number, 10)
		return t.in.texts.keep(stringView(t.in.scratch))
	}
}

// explainRest says how many of the children that a span had lined up never had their turn.
func (t *tree) explainRest(f *frame) string {
	by := f.offer.by
	offeredByChild := by != nil && by != f.Hook && by.Shape != profile.Note
	if !offeredByChild || by.Rest == "" || f.Traced < by.Tier {
		return ""
	}
	rest := f.offer.count - f.candidates
	if rest <= 0 {
		return ""
	}
	t.in.scratch = words.AppendRest(t.in.scratch[:0], rest, by.Rest)
	return t.in.texts.keep(stringView(t.in.scratch))
}
