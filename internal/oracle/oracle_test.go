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
	seedCount = flag.Int("seeds", defaultSeeds, "run the oracle with so many seeds, from 0")
	onlySeed  = flag.Int64("seed", -1, "run the oracle with only this seed, and log what is shown")
)

const defaultSeeds = 300

// A checker compares what one run showed with its truth.
type checker struct {
	*run
	*score
	// all is what happened while probe was attached. For a breakdown, timed holds the cycles that were timed.
	all, timed *period
	// shown holds the texts that a user would have read.
	shown []string
}

// checkSeed traces one seed's scenario and checks every output.
func checkSeed(seed uint64, plans map[planChoice]*plan.Plan) (*checker, error) {
	s := newScenario(seed)
	p := plans[s.planChoice]
	r, err := trace(s, p)
	if err != nil {
		return nil, fmt.Errorf("%v\n%w", s, err)
	}
	ck := &checker{run: r, score: newScore(), all: r.truth.whileAttached()}
	for _, c := range r.cycles {
		ck.checkCycle(c)
	}
	for _, a := range r.async {
		ck.checkAsync(a)
	}
	ck.checkSummary(r.final())
	ck.forBreakdown(r.final().Breakdown).checkBreakdown(r.final().Breakdown)
	errs := []error{ck.checkReport(), ck.checkKeptBreakdown(), ck.checkFormats(), ck.checkMetrics()}
	for _, name := range s.asked {
		errs = append(errs, ck.checkWhy(name))
	}
	errs = append(errs, ck.checkCutRecording())
	if seed%4 == 0 {
		errs = append(errs, ck.checkDiff(p, seed%8 == 0))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("%v\n%w", s, err)
	}
	return ck, nil
}

// pooledScores adds up the scores of all runs.
type pooledScores struct {
	mu    sync.Mutex
	score *score
	// failed holds the claims that were wrong, and missed the intervals that did not contain the truth.
	failed, missed examples
}

func (pooled *pooledScores) add(ck *checker) {
	pooled.mu.Lock()
	defer pooled.mu.Unlock()
	pooled.score.pool(ck.score)
	pooled.failed.add(ck.seed, ck.mistakes)
	pooled.missed.add(ck.seed, ck.misses)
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
		testOneSeed(t, uint64(*onlySeed), plans)
		return
	}
	pooled := &pooledScores{score: newScore(), failed: examples{}, missed: examples{}}
	var workers sync.WaitGroup
	n := runtime.GOMAXPROCS(0)
	for worker := range n {
		workers.Go(func() {
			for seed := worker; seed < *seedCount; seed += n {
				ck, err := checkSeed(uint64(seed), plans)
				if err != nil {
					t.Error(err)
					continue
				}
				pooled.add(ck)
			}
		})
	}
	workers.Wait()

	t.Logf("claims in %d runs:\n%s", *seedCount, pooled.score.table())
	for _, topic := range slices.Sorted(maps.Keys(pooled.failed)) {
		t.Errorf("%s: wrong %s", topic, pooled.failed.of(topic))
	}
	if *seedCount >= defaultSeeds {
		pooled.check(t)
	}
}

func testOneSeed(t *testing.T, seed uint64, plans map[planChoice]*plan.Plan) {
	ck, err := checkSeed(seed, plans)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%v\n\n%s", ck.scenario, strings.Join(ck.shown, "\n"))
	for _, m := range ck.misses[:min(len(ck.misses), 20)] {
		t.Logf("an interval missed: %s: %s", m.topic, m.text)
	}
	for _, m := range ck.mistakes[:min(len(ck.mistakes), 20)] {
		t.Errorf("%s: %s", m.topic, m.text)
	}
}

// minHeldShare is the share of each topic's intervals that must contain the truth.
const minHeldShare = 0.9

// minClaims is how many claims of each topic must be checked, which is half or more of what the
// default seeds check. Without it, the product could pass by claiming less.
var minClaims = map[string]claims{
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

func (pooled *pooledScores) check(t *testing.T) {
	for topic, least := range minClaims {
		c := pooled.score.of(topic)
		spare := min(c.exact-least.exact, c.bounds-least.bounds, c.denials-least.denials, c.intervals-least.intervals)
		if spare < 0 {
			t.Errorf("%s: too little was claimed: %+v, where %+v is the least", topic, *c, least)
		}
	}
	for topic, c := range pooled.score.topics {
		if c.intervals > 0 && c.heldShare() < minHeldShare {
			t.Errorf("%s: only %d of %d intervals hold the truth; they miss %s",
				topic, c.held, c.intervals, pooled.missed.of(topic))
		}
	}
}
