package oracle

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/schedprobe/schedprobe/internal/plan"
)

var (
	seedCount = flag.Int("seeds", usualSeeds, "run the oracle with so many seeds, from 0")
	onlySeed  = flag.Int64("seed", -1, "run the oracle with only this seed, and log what is shown")
)

const usualSeeds = 300

// A judge compares what one run showed with its truth.
type judge struct {
	*run
	*score
	// all is what happened while probe was attached. For a breakdown, timed holds the cycles that were timed.
	all, timed *period
	// shown holds the texts that a user would have read.
	shown []string
}

// try traces one seed's scenario and checks every output.
func try(seed uint64, plans map[planChoice]*plan.Plan) (*judge, error) {
	s := newScenario(seed)
	p := plans[s.planChoice]
	r, err := trace(s, p)
	if err != nil {
		return nil, fmt.Errorf("%v\n%w", s, err)
	}
	j := &judge{run: r, score: newScore(), all: r.truth.whileAttached()}
	for _, c := range r.cycles {
		j.checkCycle(c)
	}
	for _, a := range r.async {
		j.checkAsync(a)
	}
	j.checkSummary(r.final())
	j.forBreakdown(r.final().Breakdown).checkBreakdown(r.final().Breakdown)
	errs := []error{j.checkReport(), j.checkKeptBreakdown(), j.checkFormats(), j.checkMetrics()}
	for _, name := range s.asked {
		errs = append(errs, j.checkWhy(name))
	}
	errs = append(errs, j.checkCutRecording())
	if seed%4 == 0 {
		errs = append(errs, j.checkDiff(p, seed%8 == 0))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("%v\n%w", s, err)
	}
	return j, nil
}

// verdicts pools the scores of all runs.
type verdicts struct {
	mu    sync.Mutex
	score *score
	// missed holds the intervals that did not hold the truth.
	failed, missed examples
}

func (v *verdicts) add(j *judge) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.score.pool(j.score)
	v.failed.add(j.seed, j.mistakes)
	v.missed.add(j.seed, j.misses)
}

// examples holds, by topic, the first mistake of each run that had any.
type examples map[string][]string

func (e examples) add(seed uint64, mistakes []mistake) {
	noted := map[string]bool{}
	for _, m := range mistakes {
		if !noted[m.topic] {
			noted[m.topic] = true
			e[m.topic] = append(e[m.topic], fmt.Sprintf("-seed %d: %s", seed, m.text))
		}
	}
}

func (e examples) of(topic string) string {
	const shown = 8
	all := e[topic]
	return fmt.Sprintf("in %d runs, such as\n%s", len(all), strings.Join(all[:min(len(all), shown)], "\n"))
}

func TestOracle(t *testing.T) {
	plans := makePlans(t)
	if *onlySeed >= 0 {
		tryOne(t, uint64(*onlySeed), plans)
		return
	}
	v := &verdicts{score: newScore(), failed: examples{}, missed: examples{}}
	var workers sync.WaitGroup
	n := runtime.GOMAXPROCS(0)
	for worker := range n {
		workers.Go(func() {
			for seed := worker; seed < *seedCount; seed += n {
				j, err := try(uint64(seed), plans)
				if err != nil {
					t.Error(err)
					continue
				}
				v.add(j)
			}
		})
	}
	workers.Wait()

	t.Logf("claims in %d runs:\n%s", *seedCount, v.score.table())
	for _, topic := range slices.Sorted(maps.Keys(v.failed)) {
		t.Errorf("%s: wrong %s", topic, v.failed.of(topic))
	}
	if *seedCount >= usualSeeds {
		v.check(t)
	}
}

func tryOne(t *testing.T, seed uint64, plans map[planChoice]*plan.Plan) {
	j, err := try(seed, plans)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%v\n\n%s", j.scenario, strings.Join(j.shown, "\n"))
	for _, m := range j.misses[:min(len(j.misses), 20)] {
		t.Logf("an interval missed: %s: %s", m.topic, m.text)
	}
	for _, m := range j.mistakes[:min(len(j.mistakes), 20)] {
		t.Errorf("%s: %s", m.topic, m.text)
	}
}

// leastHeld is the share of each topic's intervals that must hold the truth.
const leastHeld = 0.9

// leastClaims is about half of what the usual seeds check. A product that says less would be
// right more easily, and must not pass for that.
var leastClaims = map[string]claims{
	"activities":                        {exact: 1400, denials: 800},
	"attempt":                           {exact: 120_000},
	"calls for a reason":                {exact: 100, bounds: 25},
	"calls for a reason, from a sample": {intervals: 50},
	"calls in a tree":                   {exact: 50_000, bounds: 20_000},
	"calls of a name":                   {exact: 45_000, bounds: 100_000},
	"calls of a name, from a sample":    {intervals: 2500},
	"counter":                           {exact: 18_000},
	"coverage":                          {denials: 300},
	"diff":                              {exact: 35, denials: 45},
	"failed bindings":                   {exact: 25, denials: 35},
	"ideal run":                         {exact: 40_000},
	"metrics":                           {exact: 300, bounds: 600},
	"operation":                         {exact: 1700, bounds: 2000},
	"page":                              {exact: 8000},
	"pprof":                             {exact: 45},
	"ranking of kept cycles":            {exact: 1000},
	"reason of a name":                  {exact: 600},
	"refusals":                          {exact: 120_000, bounds: 80},
	"refusals, from a sample":           {intervals: 1900},
	"repeats":                           {exact: 400, bounds: 400},
	"share of a kind":                   {intervals: 600},
	"share of a name":                   {intervals: 1500},
	"share of a name, from a sample":    {intervals: 350},
	"share of a reason":                 {intervals: 100},
	"share of a reason, from a sample":  {intervals: 60},
	"slow cycles":                       {exact: 40, denials: 90},
	"span length":                       {exact: 70_000},
	"time of a call":                    {bounds: 500, intervals: 1900},
	"why":                               {exact: 500, bounds: 350, denials: 65},
}

func (v *verdicts) check(t *testing.T) {
	for topic, least := range leastClaims {
		c := v.score.of(topic)
		spare := min(c.exact-least.exact, c.bounds-least.bounds, c.denials-least.denials, c.intervals-least.intervals)
		if spare < 0 {
			t.Errorf("%s: too little was claimed: %+v, where %+v is the least", topic, *c, least)
		}
	}
	for topic, c := range v.score.topics {
		if c.intervals > 0 && c.heldShare() < leastHeld {
			t.Errorf("%s: only %d of %d intervals hold the truth; they miss %s",
				topic, c.held, c.intervals, v.missed.of(topic))
		}
	}
}
