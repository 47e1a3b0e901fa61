package words

import "github.com/schedprobe/schedprobe/internal/cycle"

// gapClauses can each follow "because".
var gapClauses = map[cycle.Gaps]string{
	cycle.NotKept:      "not every cycle was kept",
	cycle.NotArmed:     "the probes were in place only part of the time",
	cycle.Folded:       "there were too many names to keep them all",
	cycle.Unfinished:   "some work had not ended when tracing did",
	cycle.EventsLost:   "events were lost",
	cycle.NotReadable:  "some values could not be read from the scheduler's memory",
	cycle.TextCut:      "some names were too long to read whole",
	cycle.OnlyUIDs:     "the scheduler knows requests by their UIDs, not by their names",
	cycle.NotPlanned:   "some calls or their names cannot be traced in this binary",
	cycle.BeforeAttach: "a cycle was already under way when tracing began",
	cycle.ProbeCost:    "the probes' own cost is an estimate",
	cycle.NoUIDs:       "requests were recorded as namespace/name, not by their UIDs",
}

// Gaps says why something was not seen, in clauses that can follow "because".
func Gaps(gaps cycle.Gaps) string {
	var clauses []string
	for _, gap := range gaps.Each() {
		clauses = append(clauses, gapClauses[gap])
	}
	return List(clauses)
}
