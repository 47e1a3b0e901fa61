package analyze

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// holdFindings returns a finding for each hold that explains why long-waiting requests are refused.
func holdFindings(a *Assessment) (all []Finding) {
	if a.Overview == nil {
		return nil
	}
	pending := withoutBindings(a.Overview.Pending)
	if pending == nil {
		return nil
	}
	var reasons []string
	for _, g := range pending.Groups {
		reasons = append(reasons, g.Reason)
	}
	for _, r := range a.Breakdown.Repeats {
		reasons = append(reasons, r.Reason)
	}
	for _, r := range a.Breakdown.Reasons {
		reasons = append(reasons, r.Reason)
	}
	for _, h := range pending.Holds {
		if !slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(reason, h.Explains) }) {
			continue
		}
		f := Finding{Kind: NoProgressFinding, Hold: &h}
		if len(h.Owners) > 0 && len(h.Owners[0].Names) > 0 {
			f.Subject = h.Owners[0].Names[0]
		}
		all = append(all, f)
	}
	return all
}

// addHolds gives an answer the holds, if one of its requests waits after a refusal. The reason
// for that is often known too late, or too vaguely, to tell which of them matter.
func (a *Answer) addHolds(holds []cycle.Hold) {
	isRefused := func(w *cycle.Wait) bool { return w != nil && w.Status == cycle.StatusQueued && w.Reason != "" }
	if isRefused(a.Wait) || slices.ContainsFunc(a.Waiting, isRefused) {
		a.Holds = holds
	}
}
