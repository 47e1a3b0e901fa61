package session

import (
	"cmp"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/keep"
	"github.com/schedprobe/schedprobe/internal/lifecycle"
	"github.com/schedprobe/schedprobe/internal/totals"
)

const (
	// defaultListEvery leaves a recording that is cut off with a recent listing.
	defaultListEvery = 5 * time.Minute
	// loadEvery is how often the observers are told of the load.
	loadEvery = time.Second
)

// A follower joins the events of requests with what the StateMonitor reads, and passes on the results.
type follower struct {
	config  *Config
	results *destination
	tracker *lifecycle.Tracker
	meter   *lifecycle.LoadMeter
	totals  totals.Waits
	keeper  *keep.WaitKeeper

	// pending sums up the latest snapshot, and isListed is set once that has been passed on as a listing.
	pending  *cycle.Pending
	isListed bool
	// These are on the clock of the readings.
	nextListing, nextLoad time.Time
}

func newFollower(c *Config, results *destination, seed uint64) *follower {
	f := &follower{config: c, results: results, keeper: keep.NewWaitKeeper(c.Keep, c.MaxRate, seed)}
	start := c.Clock.Wall(c.Clock.Now())
	f.meter = lifecycle.NewLoadMeter(start, c.Plan.Follows.Bindings)
	f.tracker = lifecycle.NewTracker(lifecycle.Config{
		Follows: c.Plan.Follows, Start: start, Wanted: c.Keep.SoleName(),
		Ended: f.endWait, BindingFailed: f.totals.AddFailure,
	})
	return f
}

func (f *follower) endWait(w *cycle.Wait) {
	f.totals.Add(w)
	for _, o := range f.config.LifecycleObservers {
		o.ObserveWait(w)
	}
	if kept := f.keeper.Offer(w); kept != nil {
		f.results.check(f.config.Output.Wait(kept))
	}
}

// take handles new readings. The breaks are the decoder's.
func (f *follower) take(r lifecycle.Readings, breaks cycle.Breaks) {
	if s := r.Snapshot; s != nil {
		f.tracker.SetSnapshot(s, breaks)
		f.meter.SetSnapshot(s)
		f.pending, f.isListed = f.tracker.Pending(), false
	}
	for i := range r.Looks {
		if r.Final { // The last export must have the last look.
			f.nextLoad = time.Time{}
		}
		f.takeLook(&r.Looks[i])
	}
	if s := r.Snapshot; s != nil && !s.End.Before(f.nextListing) && !r.Final {
		f.nextListing = s.End.Add(cmp.Or(f.config.ListEvery, defaultListEvery))
		f.list(false)
	}
}

func (f *follower) takeLook(look *lifecycle.Look) {
	f.meter.Add(look)
	if b := look.Bindings; b != nil {
		f.tracker.NoteBindings(b.Open, look.Time, b.SincePrevious)
	}
	if overdue := f.meter.Overdue(f.config.Stuck); overdue != nil {
		f.results.check(f.config.Output.Overdue(overdue))
	}
	if len(f.config.LifecycleObservers) == 0 || look.Time.Before(f.nextLoad) {
		return
	}
	f.nextLoad = look.Time.Add(loadEvery)
	load := f.meter.Load()
	load.Pending = f.pending
	for _, o := range f.config.LifecycleObservers {
		o.ObserveLoad(load)
	}
}

// list passes on the latest snapshot, unless that has been done.
func (f *follower) list(final bool) {
	if f.isListed {
		return
	}
	if l := f.tracker.Listing(); l != nil {
		l.Final, f.isListed = final, true
		f.results.check(f.config.Output.Listing(l))
	}
}

// summarize adds the load and the waits to a summary that says what the probes have missed.
func (f *follower) summarize(s *cycle.Summary) {
	s.Load = f.meter.Summarize()
	if s.Load != nil {
		s.Load.Pending, s.Load.Worked.Time = f.pending, f.tracker.LatestEvent
	}
	follows := f.config.Plan.Follows
	if !follows.Waits {
		return
	}
	gaps := s.Coverage(follows.Tier).Gaps | cycle.EventsLost.If(s.MissedAsync+s.LostEvents > 0)
	s.Waits = f.totals.Summarize(gaps)
	s.Waits.Threshold, s.Waits.Kept, s.Waits.Capped = f.config.Keep.WaitThreshold(), f.keeper.Kept, f.keeper.Capped
}
