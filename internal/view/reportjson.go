package view

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// The JSON form of the reports. Its keys are part of the output contract.
type (
	findingsJSON struct {
		Findings []findingJSON `json:"findings"`
		Reports  []reportJSON  `json:"reports"`
	}
	findingJSON struct {
		Kind    analyze.FindingKind `json:"kind"`
		Subject string              `json:"subject"`
		// Text is the headline, the evidence and the advice as one paragraph.
		Text     string   `json:"text"`
		Headline string   `json:"headline"`
		Evidence []string `json:"evidence,omitempty"`
		Advice   string   `json:"advice,omitempty"`
		Target   string   `json:"target"`
	}
	reportJSON struct {
		Target     string                        `json:"target"`
		Profile    string                        `json:"profile"`
		Start      cycle.Time                    `json:"start"`
		Elapsed    time.Duration                 `json:"elapsedNs"`
		State      analyze.LoadState             `json:"state,omitempty"`
		Overview   string                        `json:"overview,omitempty"`
		Load       *cycle.Load                   `json:"load,omitempty"`
		Waits      *cycle.WaitTotals             `json:"waits,omitempty"`
		Cycles     cycle.Figure                  `json:"cycles"`
		Kept       uint64                        `json:"kept"`
		Coverage   map[cycle.Tier]cycle.Coverage `json:"coverage"`
		Breakdown  *cycle.Breakdown              `json:"breakdown"`
		Operations []cycle.Operation             `json:"operations"`
		Counters   map[cycle.Counter]cycle.Total `json:"counters"`
		Cost       *cycle.Cost                   `json:"cost"`
		Causes     []analyze.CauseShare          `json:"causes"`
		Samples    *cycle.Samples                `json:"samples,omitempty"`
		Slowest    []slowCycleJSON               `json:"slowest"`
		Warnings   []string                      `json:"warnings,omitempty"`
	}
	slowCycleJSON struct {
		Number   uint64        `json:"number"`
		Start    cycle.Time    `json:"start"`
		Duration time.Duration `json:"durationNs"`
		Verdict  string        `json:"verdict,omitempty"`
	}
)

// WriteJSON writes all the reports as one object. Its findings begin with those of
// the attachment whose first finding is the weightiest.
func (r *Reports) WriteJSON(w io.Writer) error {
	var assessments []*analyze.Assessment
	all := findingsJSON{Findings: []findingJSON{}, Reports: []reportJSON{}}
	for _, report := range r.all {
		a := report.Assess()
		assessments = append(assessments, a)
		all.Reports = append(all.Reports, reportJSONOf(a))
	}
	slices.SortStableFunc(assessments, func(a, b *analyze.Assessment) int {
		return cmp.Compare(firstWeight(b), firstWeight(a))
	})
	for _, a := range assessments {
		for _, f := range a.Findings {
			st := Screen{}.finding(a, &f).punctuated()
			all.Findings = append(all.Findings, findingJSON{
				Kind: f.Kind, Subject: f.Subject, Target: a.Header.Target,
				Text: st.paragraph(), Headline: st.headline, Evidence: st.evidence, Advice: st.advice,
			})
		}
	}
	return cycle.NewEncoder(w).Encode(all)
}

func firstWeight(a *analyze.Assessment) float64 {
	if len(a.Findings) == 0 {
		return 0
	}
	return a.Findings[0].Weight
}

func reportJSONOf(a *analyze.Assessment) reportJSON {
	r := reportJSON{
		Target: a.Header.Target, Profile: a.Header.Profile, Start: a.Header.Start, Warnings: a.Header.Warnings,
		Cycles: a.Cycles(), Kept: a.Kept, Breakdown: a.Breakdown, Causes: a.Causes, Slowest: []slowCycleJSON{},
	}
	for _, c := range a.Slowest {
		r.Slowest = append(r.Slowest, slowCycleJSON{c.Number, c.Start, c.Duration, c.Verdict})
	}
	if o := a.Overview; o != nil {
		r.State, r.Overview = o.State, openingLine(a)
		r.Load = new(*a.Summary.Load)
		r.Load.Backlog = a.Backlog
	}
	if s := a.Summary; s != nil {
		r.Waits, r.Samples = s.Waits, a.Samples()
		r.Operations, r.Counters = s.Operations, s.Counters
		r.Elapsed, r.Cost = s.Elapsed, &s.Cost
		r.Coverage = map[cycle.Tier]cycle.Coverage{}
		for tier := range cycle.NumTiers {
			r.Coverage[tier] = s.Coverage(tier)
		}
	}
	return r
}
