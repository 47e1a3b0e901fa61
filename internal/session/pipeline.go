package session

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/interpret"
	"github.com/schedprobe/schedprobe/internal/keep"
	"github.com/schedprobe/schedprobe/internal/lifecycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/totals"
)

// A pipeline is the stages between the ring buffer and the outputs, and the budget
// that watches them. The rest of the package reaches them only through its methods.
type pipeline struct {
	decoder     *interpret.Interpreter
	totals      *totals.Totals
	keeper      *keep.Keeper
	policy      *budget.Policy
	waitTracker *waitTracker
	// openSpans is a method of the decoder, bound once so that the loop does not allocate.
	openSpans func(now, since bpf.Ktime) *cycle.Stuck
}

// Check returns an error if the settings ask for something that a plan cannot give.
func (s *Settings) Check(p *plan.Plan) error {
	_, err := s.tierOfMatches(p)
	return err
}

// tierOfMatches returns the deepest tier that a match needs, or nil if there is no match.
func (s *Settings) tierOfMatches(p *plan.Plan) (*cycle.Tier, error) {
	var deepest *cycle.Tier
	for _, m := range s.Keep.Matches {
		tier, err := m.Needs(p.Kinds)
		if err != nil {
			return nil, fmt.Errorf("--match: %w", err)
		}
		if deepest == nil || tier > *deepest {
			deepest = &tier
		}
	}
	return deepest, nil
}

func (s *Settings) summaryPeriod() time.Duration { return cmp.Or(s.SummaryEvery, totals.SummaryEvery) }

func newPipeline(c *Config, kept *destination) (*pipeline, error) {
	matchTier, err := c.tierOfMatches(c.Plan)
	if err != nil {
		return nil, err
	}
	seeds := rand.NewPCG(c.Seed, 0)
	p := &pipeline{
		totals: totals.New(c.Header, totals.Options{MatchNeeds: matchTier, Recent: c.Recent, Names: c.Names}),
		keeper: keep.NewKeeper(c.Keep, c.Count, kept, seeds.Uint64()),
		policy: newPolicy(c, c.Keep.Threshold(), seeds.Uint64()),
	}
	p.keeper.Cap(c.MaxRate)

	p.waitTracker = newWaitTracker(c, kept, c.Seed)
	var observer cycle.Observer = p.totals
	if len(c.Observers) > 0 {
		observer = append(cycle.Observers{p.totals}, c.Observers...)
	}
	p.decoder = interpret.New(c.Plan, interpret.Options{
		Observer:   observer,
		Ended:      func(ended cycle.Ended) { p.keeper.Offer(c.Stalls.Explain(ended)) },
		EndedAsync: p.keeper.OfferAsync,
		Event:      p.waitTracker.tracker.Event,
		Locate:     c.Stalls.Locate,
		Matches:    c.Keep.Matches,
		Cost:       c.HitCost,
		Wall:       c.Clock.Wall,
		Seed:       seeds.Uint64(),
	})
	p.openSpans = p.decoder.Stuck
	if aliases := p.decoder.Aliases; aliases != nil {
		for _, m := range c.Keep.Matches {
			aliases.Keep(m.Name)
		}
	}
	return p, nil
}

func newPolicy(c *Config, slow time.Duration, seed uint64) *budget.Policy {
	config := budget.Config{
		Limit: c.Budget, Tiers: c.Plan.Detail + 1, Slow: slow, QuickDetach: c.Tracer.QuickDetach(), Seed: seed,
		Duration: c.Duration + c.Extension, CountsByExits: c.Plan.CountsByExits, Grace: c.Grace, Running: c.Running,
		RootHasNames: c.Plan.Hooks[0].Name != plan.NoSlot,
	}
	var sites [cycle.NumTiers]int
	for _, s := range c.Plan.Sites {
		if !s.Ends {
			sites[s.Tier]++
			config.ArmingCosts[s.Tier] = budget.WindowCost(sites[s.Tier])
		}
	}
	return budget.New(config)
}

// recordHandler returns the function that takes the next record of the ring buffer.
func (p *pipeline) recordHandler() func([]byte) { return p.decoder.Record }

// caughtUp says that every record from before a time, and from before some counts, has been handled.
func (p *pipeline) caughtUp(at bpf.Ktime, counts bpf.ProbeCounts) {
	p.decoder.Sync(counts)
	p.decoder.Idle(at)
}

// stopTiming ends the cycles that were open when the cycle tier was disarmed.
func (p *pipeline) stopTiming(at bpf.Ktime, exitsStay bool) { p.decoder.Stop(at, exitsStay) }

// tick lets the keep rules know the time since the start.
func (p *pipeline) tick(elapsed time.Duration) { p.keeper.Tick(elapsed) }

// flush passes on any cycle that the keep rules still hold.
func (p *pipeline) flush() { p.keeper.Flush() }

// takeReadings passes on what has been read from the scheduler's memory.
// The cycle tier has been armed or disarmed so often, which no record may have shown yet.
func (p *pipeline) takeReadings(r lifecycle.Readings, armings uint64) {
	if p.decoder.Aliases != nil {
		applyAliases(&r, p.decoder.Aliases)
	}
	breaks := p.decoder.Breaks()
	breaks.Armings = bpf.EpochAfter(armings)
	p.waitTracker.take(r, breaks)
	if r.Final {
		p.waitTracker.list(true)
	}
}

// keptEnough reports whether Count cycles have been kept.
func (p *pipeline) keptEnough() bool { return p.keeper.Full() }

// busy returns the time that the scheduler has spent in cycles.
func (p *pipeline) busy(now bpf.Ktime) time.Duration { return p.decoder.Activity(now).Busy }

// progress fills in all but what is armed. The cycle tier was last disarmed at disarmedAt.
func (p *pipeline) progress(now, disarmedAt bpf.Ktime) Progress {
	convert := func(o decode.Open) OpenCycle {
		return OpenCycle{Number: o.Number, Start: o.Start, G: o.G, GoID: uint64(o.GoID)}
	}
	oldest, anyOpen := p.decoder.Oldest()
	latest := p.decoder.Latest()
	lastEnd, lastG := p.decoder.LastEnd()
	return Progress{
		Now: now, Oldest: convert(oldest), AnyOpen: anyOpen, Latest: convert(latest),
		LastLength: p.decoder.Activity(now).Last,
		NoneUnseen: disarmedAt < latest.Start && p.decoder.Missed == 0,
		OpenSpans:  p.openSpans, LastEnd: lastEnd, LastG: lastG,
	}
}

// summarize completes a summary with the totals so far, and begins the next summary's period.
func (p *pipeline) summarize(s *cycle.Summary) {
	s.Kept, s.Capped = p.keeper.Kept, p.keeper.Capped
	s.Events, s.LostEvents = p.decoder.Events, p.decoder.Lost
	s.Missed, s.MissedAsync, s.StrayCalls = p.decoder.Missed, p.decoder.MissedAsync, p.decoder.Stray
	p.totals.Summarize(s)
	p.waitTracker.summarize(s)
}

// nextOrder completes a reading with what the cycles have shown, and asks the budget what to arm
// of at most ceiling tiers. openAge is that of the open cycle, which may be one whose start was not seen.
func (p *pipeline) nextOrder(now bpf.Ktime, r budget.Reading, openAge time.Duration, ceiling cycle.Tier) budget.Order {
	r.Cycles = p.totals.Cycles()
	r.Activity = p.decoder.Activity(now)
	if r.Open == 0 {
		r.Open = openAge
		r.Busy += openAge
	}
	r.Waiting, r.Runnable, r.Blocked = p.waitTracker.meter.HeldUp()
	return p.policy.Next(r, ceiling)
}
