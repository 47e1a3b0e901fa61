package totals

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// maxFailures bounds the errors of bindings that are told apart, and shownFailures those in a summary.
const maxFailures, shownFailures = 64, 5

// Waits adds up the waits that end, and the bindings that fail. The zero Waits is empty.
type Waits struct {
	total    lengths
	coarse   uint64
	stages   map[cycle.Stage]*lengths
	byStage  map[cycle.Stage]time.Duration
	failures map[string]*cycle.BindingFailure
}

type lengths struct {
	cycle.Lengths
	sketch *ddsketch.DDSketch
}

func (l *lengths) add(d time.Duration) {
	if l.sketch == nil {
		l.sketch = newSketch()
	}
	l.Count++
	l.Sum += d
	l.Longest = max(l.Longest, d)
	_ = l.sketch.Add(float64(d)) // Every Duration is in the sketch's range.
}

func (l *lengths) result() cycle.Lengths {
	result := l.Lengths
	result.P50, result.P99 = l.quantile(0.5), l.quantile(0.99)
	return result
}

// quantile returns the shortest length that so large a share of them do not pass. The sketch
// rounds a rank down, which would make the p99 of two waits the shorter one.
func (l *lengths) quantile(share float64) time.Duration {
	rank := math.Ceil(share * float64(l.Count))
	if rank >= float64(l.Count) {
		return l.Longest
	}
	value, _ := l.sketch.GetValueAtQuantile((rank - 0.5) / float64(l.Count-1)) // It is not empty.
	return min(time.Duration(value), l.Longest)
}

// Add takes a wait that has ended.
func (all *Waits) Add(w *cycle.Wait) {
	if all.stages == nil {
		all.stages, all.byStage = map[cycle.Stage]*lengths{}, map[cycle.Stage]time.Duration{}
	}
	all.total.add(w.Waited)
	if w.Coarse {
		all.coarse++
	}
	for stage, length := range w.ByStage(all.byStage) {
		if all.stages[stage] == nil {
			all.stages[stage] = &lengths{}
		}
		all.stages[stage].add(length)
	}
}

// AddFailure takes a binding that has failed. Its texts need not last.
func (all *Waits) AddFailure(request, reason string) {
	if all.failures == nil {
		all.failures = map[string]*cycle.BindingFailure{}
	}
	// An error often names its request, with or without the namespace.
	key := ReasonKey(strings.ReplaceAll(reason, request[strings.LastIndex(request, "/")+1:], ""))
	if all.failures[key] == nil && len(all.failures) >= maxFailures {
		key, reason = cycle.OtherReasons, cycle.OtherReasons
	}
	count := 1.0
	if earlier := all.failures[key]; earlier != nil {
		count += earlier.Count.Value
	}
	all.failures[key] = &cycle.BindingFailure{
		Error: strings.Clone(reason), Request: strings.Clone(request), Count: cycle.Seen(count, 0),
	}
}

// Summarize returns the totals so far. The gaps say why other waits may have ended too.
func (all *Waits) Summarize(gaps cycle.Gaps) *cycle.WaitTotals {
	t := &cycle.WaitTotals{
		Gaps: gaps, Coarse: all.coarse, Total: all.total.result(), Stages: map[cycle.Stage]cycle.Lengths{},
	}
	for stage, l := range all.stages {
		t.Stages[stage] = l.result()
	}
	for _, f := range all.failures {
		t.Failures = append(t.Failures, cycle.BindingFailure{
			Error: f.Error, Request: f.Request, Count: cycle.Seen(f.Count.Value, gaps),
		})
	}
	slices.SortFunc(t.Failures, func(a, b cycle.BindingFailure) int {
		return cmp.Or(cmp.Compare(b.Count.Value, a.Count.Value), cmp.Compare(a.Error, b.Error))
	})
	t.Failures = t.Failures[:min(len(t.Failures), shownFailures)]
	return t
}
