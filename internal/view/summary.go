package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// Summary returns the closing table and the totals around it.
func (s Screen) Summary(sum *cycle.Summary) string {
	var b strings.Builder
	line := func(st style, text string) { b.WriteString(s.paint(st, s.wrap(text, "  ")) + "\n") }
	line(bold, cyclesText(sum, words.Duration(sum.Elapsed))+", "+words.Grouped(sum.Kept)+" kept")
	if len(sum.Operations) > 0 {
		t := closingTable(sum)
		b.WriteString(strings.Join(s.columns(t, false), "\n") + "\n")
		if legend := t.legend(); legend != "" {
			line(faint, legend)
		}
	}
	for _, text := range counterLines(sum) {
		line(plain, text)
	}
	for _, text := range inFlightLines(sum) {
		line(yellow, cycle.Printable(text))
	}
	if sum.Untimed > 0 {
		timed := words.Plural(sum.Traced[cycle.TierCycle], "cycle")
		line(plain, "to keep within the budget, only "+timed+" could be timed")
	}
	line(plain, costLine(sum))
	if sum.Silence != "" {
		line(yellow, cycle.Printable(sum.Silence))
	}
	if sum.Examined != nil && sum.Cycles > 0 {
		examined := words.Percent(float64(*sum.Examined) / float64(sum.Cycles))
		line(plain, "--match could examine "+examined+" of the cycles in full")
	}
	for _, text := range lossLines(sum) {
		line(red, text)
	}
	if advice := s.lossAdvice(sum); advice != "" {
		line(red, advice)
	}
	return b.String()
}

func cyclesText(sum *cycle.Summary, elapsed string) string {
	return counted(cycle.Seen(sum.Cycles, sum.CycleGaps()), "cycle") + " in " + elapsed
}

func lossLines(sum *cycle.Summary) (lines []string) {
	add := func(n uint64, noun, rest string) {
		if n > 0 {
			lines = append(lines, words.Plural(n, noun)+rest)
		}
	}
	damage := words.Plural(sum.Incomplete, "cycle") + " incomplete and " + words.Grouped(sum.Missed) + " unseen"
	add(sum.LostEvents, "event", " lost to a full ring buffer, which left "+damage)
	if sum.LostEvents == 0 {
		add(sum.Incomplete, "cycle", " could be traced only in part, because tracing ended or a limit was reached")
		add(sum.Missed, "cycle", " went unseen, because too many were open at once")
	}
	add(sum.MissedAsync, "async call", " (such as a binding) could not be followed")
	add(sum.Dropped, "kept cycle", " did not reach an output that was slow or down")
	add(sum.Capped, "more cycle", " would have been kept, but for the limit on their rate (--max-rate)")
	if w := sum.Waits; w != nil {
		add(w.Dropped, "kept wait", " did not reach an output that was slow or down")
	}
	if sum.RejectedSpans > 0 {
		lines = append(lines, "the OTLP receiver rejected "+words.Plural(sum.RejectedSpans, "span"))
	}
	return lines
}

// lossAdvice says what to do about events that found the ring buffer full. It is "" if none did.
func (s Screen) lossAdvice(sum *cycle.Summary) string {
	switch {
	case sum.LostEvents == 0:
		return ""
	case sum.HeldUp > 0:
		return "Give probe more CPU: it could not run for " + words.Duration(sum.HeldUp)
	default:
		return "Trace with a larger ring buffer, or in less detail" + s.hint(" (--buffer, --detail)")
	}
}

func closingTable(sum *cycle.Summary) *table {
	times := []string{"#mean", "#p50", "#p75", "#p90", "#p95", "#p99"}
	t := tableOf(slices.Concat([]string{""}, outcomeHeads(sum.Operations), times)...)
	for i := range sum.Operations {
		op := &sum.Operations[i]
		row := append([]string{op.Title()}, outcomeCells(sum, op)...)
		for _, d := range []time.Duration{op.Mean, op.P50, op.P75, op.P90, op.P95, op.P99} {
			row = append(row, strings.ReplaceAll(length(analyze.OperationTime(op, d)), " ", ""))
		}
		t.add(row...)
	}
	return t
}

func anyUnknown(ops []cycle.Operation) bool {
	return slices.ContainsFunc(ops, func(op cycle.Operation) bool { return op.Unknown > 0 })
}

// outcomeHeads has a column for unknown outcomes only if there were any.
func outcomeHeads(ops []cycle.Operation) []string {
	if anyUnknown(ops) {
		return []string{"#ok", "#failed", "#unknown"}
	}
	return []string{"#ok", "#failed"}
}

func outcomeCells(sum *cycle.Summary, op *cycle.Operation) []string {
	gaps := sum.CycleGaps() | cycle.NotArmed.If(op.Sampled)
	cells := []string{count(cycle.Seen(op.Successes, gaps)), count(cycle.Seen(op.Failures, gaps))}
	if anyUnknown(sum.Operations) {
		cells = append(cells, count(cycle.Seen(op.Unknown, gaps)))
	}
	return cells
}

// A counterPhrase puts two counters that belong together into words.
type counterPhrase struct {
	format        string
	first, second cycle.Counter
}

var counterPhrases = []counterPhrase{
	{"requests: %s tried, %s placed", cycle.RequestsTried, cycle.RequestsPlaced},
	{"node trials: %s, of which %s rejected", cycle.NodeTrials, cycle.NodesRejected},
}

// A counterText is one or two counters in words, and the first of them that is known.
type counterText struct {
	text  string
	first cycle.Counter
}

// counterTexts describes the counters that are known. One that is in no phrase goes by its label.
// The headline of a cycle names the nodes that were used, so those are left out.
func counterTexts(value func(cycle.Counter) (n cycle.Count, estimated bool)) (all []counterText) {
	text := func(name cycle.Counter) string {
		n, estimated := value(name)
		if !n.Known {
			return "?"
		}
		return approximate(estimated, words.Grouped(n.N))
	}
	isKnown := func(name cycle.Counter) bool {
		n, _ := value(name)
		return n.Known
	}
	done := map[cycle.Counter]bool{cycle.NodesUsed: true}
	for _, p := range counterPhrases {
		done[p.first], done[p.second] = true, true
		phrase := fmt.Sprintf(p.format, text(p.first), text(p.second))
		if isKnown(p.first) {
			all = append(all, counterText{phrase, p.first})
		} else if isKnown(p.second) {
			all = append(all, counterText{phrase, p.second})
		}
	}
	for _, c := range cycle.CounterTable {
		if !done[c.Name] && isKnown(c.Name) {
			all = append(all, counterText{c.Label + ": " + text(c.Name), c.Name})
		}
	}
	return all
}

// approximate marks a number that the model holds as an estimate with no interval.
func approximate(estimated bool, number string) string {
	if estimated {
		return "~" + number
	}
	return number
}

func counterLines(sum *cycle.Summary) (lines []string) {
	total := func(name cycle.Counter) (cycle.Count, bool) {
		return sum.Counters[name].Sum, sum.Counters[name].Estimated
	}
	for _, c := range counterTexts(total) {
		if measured := sum.Counters[c.first].Cycles; measured < sum.Cycles || sum.CycleGaps() != 0 {
			c.text += ", in the " + words.Plural(measured, "cycle") + " that measured them"
		}
		lines = append(lines, c.text)
	}
	return lines
}

// costShareText gives probe time as a share of the scheduler's own time in cycles. It is "" if there was none,
// or if that time is unknown because cycles went uncounted.
func costShareText(sum *cycle.Summary) string {
	c := &sum.Cost
	hasGaps := sum.CountedTime().Seconds() < wholeShare*sum.Elapsed.Seconds()
	switch work := c.Busy - c.Overhead; {
	case c.Busy == 0 || hasGaps:
		return ""
	case c.Overhead > work: // What is left for the work is then mostly the error of the estimate.
		return "more than the cycles' own work"
	default:
		return words.Percent(float64(c.Overhead)/float64(max(work, 1))) + " of the time in cycles"
	}
}

// isWithinFloor reports whether the cost is a large share of the cycles only because those take so little
// time. Every budget allows 1 ms a second.
func isWithinFloor(sum *cycle.Summary) bool {
	const largeShare = 0.03
	c := &sum.Cost
	isLarge := float64(c.Overhead) > largeShare*float64(c.Busy-c.Overhead)
	return isLarge && c.Overhead <= sum.Elapsed/1000
}

func costPerSecond(sum *cycle.Summary) string {
	return words.Duration(time.Duration(float64(sum.Cost.Overhead) / max(sum.Elapsed.Seconds(), 1e-3)))
}

// wholeShare is a share that counts as all, allowing for the moment that it takes to place the probes.
const wholeShare = 0.995

var tierSubjects = [cycle.NumTiers]string{
	cycle.TierCycle: "cycles", cycle.TierObject: "steps", cycle.TierNode: "nodes",
}

func costLine(sum *cycle.Summary) string {
	c := &sum.Cost
	line := fmt.Sprintf("tracing cost %s (%s at %s each)",
		words.Duration(c.Overhead), words.Plural(c.Hits, "probe hit"), words.Duration(c.HitCost))
	if sum.Elapsed > 0 {
		line += ": " + costPerSecond(sum) + " a second"
		if isWithinFloor(sum) {
			line += ". The budget always allows 1 ms a second"
		} else if share := costShareText(sum); share != "" {
			line += ", or " + share
		}
	}
	var armed []string
	for tier := range cycle.NumTiers {
		_, planned := c.Armed[tier]
		if part := sum.Coverage(tier).Armed; planned && part < wholeShare {
			armed = append(armed, tierSubjects[tier]+" "+words.Percent(part))
		}
	}
	if len(armed) > 0 {
		line += ". Traced only part of the time: " + strings.Join(armed, ", ")
	}
	return line
}
