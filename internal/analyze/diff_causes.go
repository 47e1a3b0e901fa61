package analyze

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// A Shift is one strain, or one cause's share of the time in cycles, before and after.
type Shift struct {
	// One of these is set.
	Strain StrainKind  `json:"strain,omitempty"`
	Cause  cycle.Cause `json:"cause,omitempty"`

	Before cycle.Figure `json:"before"`
	After  cycle.Figure `json:"after"`
	// Changed is set if it differs by more than noise, and by enough to matter.
	Changed bool `json:"changed"`
}

// Rose reports whether it is larger after than before.
func (s *Shift) Rose() bool { return s.After.Value > s.Before.Value }

// compareStrains counts a strain as changed only if it is a finding in the attachment that has more of it.
func compareStrains(a, b *Assessment, factor float64) (all []Shift) {
	before, after := a.Process(), b.Process()
	if before == nil || after == nil {
		return nil
	}
	for _, kind := range strainKinds {
		x, _ := kind.shareIn(&before.Whole)
		y, _ := kind.shareIn(&after.Whole)
		s := Shift{Strain: kind, Before: kind.figure(x), After: kind.figure(y)}
		worse := a
		if s.Rose() {
			worse = b
		}
		isFinding := slices.ContainsFunc(worse.strains(), func(found *Strain) bool { return found.Kind == kind })
		s.Changed = isFinding && ratio(x, y) >= factor
		all = append(all, s)
	}
	return all
}

// Process returns nil if the process was not read for long enough to say anything.
func (a *Assessment) Process() *cycle.ProcessLoad {
	if a.Overview == nil || a.Summary.Load.Process == nil || a.Summary.Load.Process.Whole.Duration <= 0 {
		return nil
	}
	return a.Summary.Load.Process
}

func compareCauses(a, b *Assessment, factor float64) (all []Shift) {
	before, after := a.Samples(), b.Samples()
	if before == nil || after == nil {
		return nil
	}
	for _, cause := range cycle.Causes {
		x, y := estimate.SampledShare(before.Causes[cause], before), estimate.SampledShare(after.Causes[cause], after)
		if max(x.Value, y.Value) < minor {
			continue
		}
		isApart := max(y.Low-x.High, x.Low-y.High) >= materialShare
		changed := isApart && ratio(x.Value, y.Value) >= factor && cause != cycle.Unknown
		all = append(all, Shift{Cause: cause, Before: x, After: y, Changed: changed})
	}
	return all
}

// leadingShift returns one that slows all steps alike, so that no step is to blame. A
// cause must have moved with the mean cycle, which a strain need not: it also acts between cycles.
func leadingShift(shifts []Shift, cycles whole) *Shift {
	for i := range shifts {
		s := &shifts[i]
		_, affectsAllSteps := waitKinds[s.Cause]
		movedWithCycle := cycles.differsBy(1+notable) && s.Rose() == (cycles.after > cycles.before)
		explainsCycle := s.Strain != "" || affectsAllSteps && movedWithCycle
		if s.Changed && explainsCycle {
			return s
		}
	}
	return nil
}
