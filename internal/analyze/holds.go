package analyze

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// holdsBehind returns the holds that can cause refusals for one of some reasons.
func holdsBehind(holds []cycle.Hold, reasons []string) (behind []cycle.Hold) {
	for _, h := range holds {
		if slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(reason, h.Explains) }) {
			behind = append(behind, h)
		}
	}
	return behind
}

// holdFindings says whose holds keep room from requests that have long waited.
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
	for _, h := range holdsBehind(pending.Holds, reasons) {
		f := Finding{Kind: NoProgressFinding, Hold: &h}
		if len(h.Owners) > 0 && len(h.Owners[0].Names) > 0 {
			f.Subject = h.Owners[0].Names[0]
		}
		all = append(all, f)
	}
	return all
}

// addHolds gives an answer the holds that may keep room from its waiting requests.
func (a *Answer) addHolds(holds []cycle.Hold) {
	waits := a.Waiting
	if a.Wait != nil && a.Wait.Status != cycle.StatusBound {
		waits = []*cycle.Wait{a.Wait}
	}
	if len(waits) == 0 {
		return
	}
	reasons := []string{a.Reason}
	for _, w := range waits {
		reasons = append(reasons, w.Reason)
	}
	for _, r := range a.Requests {
		reasons = append(reasons, r.Info)
	}
	a.Holds = holdsBehind(holds, reasons)
}
