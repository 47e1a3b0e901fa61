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

// A waitTracker joins the events of requests with what the StateMonitor reads, and passes on the results.
type waitTracker struct {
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

func newWaitTracker(c *Config, results *destination, seed uint64) *waitTracker {
	t := &waitTracker{config: c, results: results, keeper: keep.NewWaitKeeper(c.Keep, c.MaxRate, seed)}
	start := c.Clock.Wall(c.Clock.Now())
	t.meter = lifecycle.NewLoadMeter(start, c.Plan.Follows.Bindings)
	t.tracker = lifecycle.NewTracker(lifecycle.Config{
		Follows: c.Plan.Follows, Start: start, Wanted: c.Keep.SoleName(),
		Ended: t.endWait, BindingFailed: t.totals.AddFailure,
	})
	return t
}

func (t *waitTracker) endWait(w *cycle.Wait) {
	t.totals.Add(w)
	for _, o := range t.config.LifecycleObservers {
		o.ObserveWait(w)
	}
	if kept := t.keeper.Offer(w); kept != nil {
		t.results.check(t.config.Output.Wait(kept))
	}
}

// take handles new readings. The breaks are the decoder's.
func (t *waitTracker) take(r lifecycle.Readings, breaks cycle.Breaks) {
	if s := r.Snapshot; s != nil {
		t.tracker.SetSnapshot(s, breaks)
		t.meter.SetSnapshot(s)
		t.pending = t.tracker.Pending()
		t.isListed = false
	}
	for i := range r.Looks {
		if r.Final { // The last export must have the last look.
			t.nextLoad = time.Time{}
		}
		t.takeLook(&r.Looks[i])
	}
	if s := r.Snapshot; s != nil && !s.End.Before(t.nextListing) && !r.Final {
		t.nextListing = s.End.Add(cmp.Or(t.config.ListEvery, defaultListEvery))
		t.list(false)
	}
}

func (t *waitTracker) takeLook(look *lifecycle.Look) {
	t.meter.Add(look)
	if b := look.Bindings; b != nil {
		t.tracker.NoteBindings(b.Open, look.Time, b.SincePrevious)
	}
	if overdue := t.meter.Overdue(t.config.Stuck); overdue != nil {
		t.results.check(t.config.Output.Overdue(overdue))
	}
	if len(t.config.LifecycleObservers) == 0 || look.Time.Before(t.nextLoad) {
		return
	}
	t.nextLoad = look.Time.Add(loadEvery)
	load := t.meter.Load()
	load.Pending = t.pending
	for _, o := range t.config.LifecycleObservers {
		o.ObserveLoad(load)
	}
}

// list passes on the latest snapshot, unless that has been done.
func (t *waitTracker) list(final bool) {
	if t.isListed {
		return
	}
	if l := t.tracker.Listing(); l != nil {
		l.Final = final
		t.isListed = true
		t.results.check(t.config.Output.Listing(l))
	}
}

// summarize adds the load and the waits to a summary that says what the probes have missed.
func (t *waitTracker) summarize(s *cycle.Summary) {
	s.Load = t.meter.Summarize()
	if s.Load != nil {
		s.Load.Pending = t.pending
		s.Load.Worked.Time = t.tracker.LatestEvent
	}
	follows := t.config.Plan.Follows
	if !follows.Waits {
		return
	}
	gaps := s.Coverage(follows.Tier).Gaps | cycle.EventsLost.If(s.MissedAsync+s.LostEvents > 0)
	s.Waits = t.totals.Summarize(gaps)
	s.Waits.Threshold = t.config.Keep.WaitThreshold()
	s.Waits.Kept, s.Waits.Capped = t.keeper.Kept, t.keeper.Capped
}
