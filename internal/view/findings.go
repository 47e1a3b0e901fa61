package view

import (
	"strings"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

var noFinding = statement{headline: "Nothing stands out in what was seen"}

// findings has one statement for each finding, or else one that says that there is none. It gives each advice once.
func (s Screen) findings(a *analyze.Assessment) (all []statement) {
	advised := map[string]bool{}
	for i := range a.Findings {
		st := s.finding(a, &a.Findings[i])
		if advised[st.advice] {
			st.advice = ""
		}
		advised[st.advice] = true
		all = append(all, st)
	}
	if len(all) == 0 {
		return []statement{noFinding}
	}
	return all
}

func (s Screen) finding(a *analyze.Assessment, f *analyze.Finding) statement {
	switch {
	case f.Leaders != nil:
		return s.leadersFinding(a, f.Leaders)
	case f.Step != nil:
		return s.stepFinding(a, f.Step)
	case f.Slow != nil:
		return s.slowFinding(a, f.Slow)
	case f.Stuck != nil:
		return stuckFinding(f.Stuck)
	case f.Wait != nil:
		return waitFinding(a, f.Wait)
	case f.HotFunction != nil:
		return hotFunctionFinding(f.HotFunction)
	case f.Strain != nil:
		return strainFinding(f.Strain)
	case f.Goroutines != nil:
		return goroutinesFinding(f.Goroutines)
	case f.Hold != nil:
		return holdFinding(f.Hold)
	case f.Bindings != nil:
		return failedBindingsFinding(f.Bindings)
	case f.SlowBindings != nil:
		return slowBindingsFinding(f.SlowBindings, a.Overview != nil && a.Overview.IsRecent)
	case f.Channel != nil:
		return channelFinding(f.Channel)
	case f.Pending != nil:
		return s.pendingFinding(a.Header, f.Pending)
	case f.Repeat != nil:
		return s.repeatFinding(f.Repeat)
	case f.Kind == analyze.CoverageFinding:
		return s.coverageFinding(a, f.Subject)
	case f.Kind == analyze.IdleFinding && a.Overview != nil && a.Overview.State == analyze.Idle:
		return idleFinding(a.Header, a.Overview)
	case a.Summary.Silence != "":
		return statement{
			headline: "At the end, no cycle had been seen for a while",
			evidence: []string{capitalized(a.Summary.Silence)},
		}
	default:
		return statement{headline: "No cycle began in these " + words.Duration(a.Summary.Elapsed)}
	}
}

func share(f cycle.Figure) string  { return words.Figure(f, words.Share) }
func count(f cycle.Figure) string  { return words.Figure(f, words.Count) }
func length(f cycle.Figure) string { return words.Figure(f, words.Time) }

// counted writes a figure and its noun.
func counted(f cycle.Figure, noun string) string {
	text := count(f)
	if strings.TrimLeft(text, "~≥") != "1" {
		noun += "s"
	}
	return text + " " + noun
}
