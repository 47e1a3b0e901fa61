package session

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A session traces one scheduler, from the first probe that it arms to the last that
// it removes. Each turn of its loop reads the records and the readings so far, writes a summary if one
// is due, lets the stall monitor look, and arms what the budget then affords. The loop
// waits only in Tracer.Read, and never for an output.
type session struct {
	*Config
	pipeline *pipeline
	armer    *armer
	results  destination
	// handleRecord is bound once, so that the loop does not allocate.
	handleRecord func([]byte)

	// These times count from the start.
	lastBelowCount   time.Duration // when fewer than Count cycles had last been kept
	nextSummary      time.Duration
	nextProgramCheck time.Duration

	// heldUp sums the times by which reads came back much later than they were due.
	heldUp           time.Duration
	notifiedExtended bool
}

// Run traces until ctx ends, a limit is reached or the scheduler exits, and then disarms
// every tier. If tracing began, it returns the final summary, even with an error.
//
// Output is given everything but that summary, to which the caller can add what its
// outputs drop as they finish.
func Run(ctx context.Context, c Config) (*cycle.Summary, error) {
	s, err := newSession(&c)
	if err != nil {
		return nil, err
	}
	if err := s.armer.arm(cycle.NumTiers); err != nil {
		return nil, err
	}
	s.results.check(c.Output.Header(c.Header))
	// The aliases of the requests that already wait must be known before their first calls are.
	s.takeReadings()

	err = s.loop(ctx)
	summary := s.newSummary(s.elapsed())
	summary.Final = true
	err = cmp.Or(err, s.drain(), s.results.err)
	return s.complete(summary), err
}

func newSession(c *Config) (*session, error) {
	c.setDefaults()
	s := &session{Config: c, results: destination{output: c.Output}, nextSummary: c.summaryPeriod()}
	var err error
	s.pipeline, err = newPipeline(c, &s.results)
	if err != nil {
		return nil, err
	}
	s.handleRecord = s.pipeline.recordHandler()
	s.armer = &armer{config: c, pipeline: s.pipeline, start: c.Clock.Now()}
	return s, nil
}

func (s *session) elapsed() time.Duration { return s.Clock.Now().Sub(s.armer.start) }

// longHoldUp is many times what a read takes, and less than a period of a CPU quota.
const longHoldUp = 80 * time.Millisecond

func (s *session) loop(ctx context.Context) error {
	wait := s.armer.wait
	for {
		began := s.elapsed()
		drained, err := s.read(wait)
		if err == nil {
			drained, err = s.takeLapses(drained)
		}
		elapsed := s.elapsed()
		if late := elapsed - began - wait; late >= longHoldUp {
			s.heldUp += late
		}
		s.pipeline.tick(elapsed)
		if err := cmp.Or(err, s.results.err, s.Queues.Err()); err != nil {
			return err
		}
		if ctx.Err() != nil || s.reachedLimit(elapsed) || s.schedulerIsGone(elapsed) {
			return nil
		}
		s.takeReadings()
		s.summarizeIfDue(elapsed)

		// While records are left, the next read does not wait.
		wait = 0
		if drained {
			wait = s.checkStalls()
		}
		if err := s.rearm(); err != nil {
			return err
		}
		wait = min(wait, s.armer.wait)
	}
}

func (s *session) takeReadings() {
	s.pipeline.takeReadings(s.State.Take(), s.armer.groups[cycle.ArmedCycle].changes())
}

// read handles the records so far, and reports whether none is left.
func (s *session) read(wait time.Duration) (drained bool, err error) {
	// Only the losses from before the read are sure to lie behind it.
	countsBefore := s.armer.counts
	began := s.Clock.Now()
	drained, err = s.Tracer.Read(wait, s.handleRecord)
	if err != nil {
		return false, err
	}
	if drained {
		s.pipeline.caughtUp(began, countsBefore)
		if armed := s.armer.armed; armed < cycle.ArmedCycle {
			s.pipeline.stopTiming(s.armer.groups[cycle.ArmedCycle].disarmedAt, armed == cycle.ArmedEnds)
		}
	}
	return drained, s.armer.readCounts()
}

// takeLapses deals with what has been disarmed without the session. A cycle that was open then
// must be ended before it can be taken for overdue. It reports whether no record is left.
func (s *session) takeLapses(drained bool) (bool, error) {
	before := s.armer.armed
	s.armer.noteLapses()
	if armed := s.armer.armed; armed == before || armed >= cycle.ArmedCycle {
		return drained, nil
	}
	for {
		if drained, err := s.read(0); drained || err != nil {
			return drained, err
		}
		if s.armer.armed > cycle.ArmedNone { // Records keep coming.
			return false, nil
		}
	}
}

// asyncGrace is how long the last cycle of --count is given for its async work.
const asyncGrace = 500 * time.Millisecond

func (s *session) reachedLimit(elapsed time.Duration) bool {
	if s.Duration > 0 && elapsed >= s.Duration {
		return !s.isExtended(elapsed)
	}
	if !s.pipeline.keptEnough() {
		s.lastBelowCount = elapsed
		return false
	}
	return !s.Plan.Joins(profile.Async) || elapsed-s.lastBelowCount > asyncGrace
}

// isExtended reports whether tracing goes on past its duration, and tells the user if so.
func (s *session) isExtended(elapsed time.Duration) bool {
	if s.Budget.Off || elapsed >= s.Duration+s.Extension || !s.pipeline.policy.SavesForAskedWalk() {
		return false
	}
	if !s.notifiedExtended {
		s.notifiedExtended = true
		const text = "tracing for up to %v more, until the budget allows probe to count why nodes refuse the request"
		s.Notify(diag.Notice{Text: fmt.Sprintf(text, s.Extension)})
	}
	return true
}

// schedulerIsGone reports whether the scheduler has exited or become another program, and tells the user.
func (s *session) schedulerIsGone(elapsed time.Duration) bool {
	pid := s.Header.Process.PID
	if s.Process.Exited() {
		s.Notify(diag.Notice{Text: fmt.Sprintf("pid %d has exited", pid)})
		return true
	}
	if elapsed < s.nextProgramCheck {
		return false
	}
	s.nextProgramCheck = elapsed + time.Second
	if !s.Process.Replaced() {
		return false
	}
	const text = "pid %d has replaced the program that was traced by calling exec, so this trace ends"
	s.Notify(diag.Notice{Text: fmt.Sprintf(text, pid)})
	return true
}

func (s *session) summarizeIfDue(elapsed time.Duration) {
	if elapsed < s.nextSummary {
		return
	}
	period := s.summaryPeriod()
	s.nextSummary = elapsed.Truncate(period) + period
	s.results.check(s.Output.Summary(s.complete(s.newSummary(elapsed))))
}

// newSummary begins a summary of the time so far. Disarming the root after that is no pause.
func (s *session) newSummary(elapsed time.Duration) *cycle.Summary {
	pauses := s.armer.groups[cycle.ArmedEnds].pauses()
	timingPauses := s.armer.groups[cycle.ArmedCycle].pauses()
	return &cycle.Summary{
		Elapsed: elapsed, Pauses: &pauses, TimingPauses: timingPauses, HeldUp: s.heldUp,
	}
}

func (s *session) complete(summary *cycle.Summary) *cycle.Summary {
	summary.Cost = s.armer.cost(summary.Elapsed)
	s.pipeline.summarize(summary)
	summary.Time = cycle.Time{Time: s.Clock.Wall(s.Clock.Now())}
	stalls := s.Stalls.Status()
	summary.Open, summary.Silence = stalls.OpenAge, stalls.Silence
	summary.Idle, summary.Held = stalls.Idle, stalls.Held
	summary.Samples = s.Stalls.Samples(summary.Cost.Busy)
	s.Queues.CountDrops(summary)
	return summary
}

// checkStalls returns how long it may be until the next check.
func (s *session) checkStalls() time.Duration {
	timing := &s.armer.groups[cycle.ArmedCycle]
	progress := s.pipeline.progress(s.Clock.Now(), timing.disarmedAt)
	progress.RootArmed = s.armer.armed > cycle.ArmedNone
	progress.TimedSince = timing.armedAt
	report := s.Stalls.Check(progress)
	if report.Stuck != nil {
		s.results.check(s.Output.Stuck(report.Stuck))
	}
	return report.Wait
}

func (s *session) rearm() error {
	switch {
	case s.Suspender != nil && s.Suspender.Requested():
		return s.suspend()
	case s.Queues.Stalled():
		// Nobody would see what the deeper probes find.
		return s.armer.arm(1)
	default:
		return s.armer.arm(cycle.NumTiers)
	}
}

// suspend leaves no probe armed for as long as probe itself is stopped.
func (s *session) suspend() error {
	if err := s.disarm(); err != nil {
		return err
	}
	if err := s.Suspender.Suspend(); err != nil {
		return err
	}
	if err := s.armer.arm(cycle.NumTiers); err != nil {
		return err
	}
	s.Notify(diag.Notice{Text: "tracing again; the cycles that ran while probe was suspended went unseen"})
	return nil
}

// disarm removes every probe, and handles the records that are left.
func (s *session) disarm() error {
	err := cmp.Or(s.armer.arm(0), s.armer.readCounts())
	// The second time is for a record that was being written as the gate closed.
	for drains := 0; drains < 2 && err == nil; {
		var drained bool
		drained, err = s.read(time.Millisecond)
		if drained {
			drains++
		}
	}
	s.Stalls.Reset(s.Clock.Now())
	return err
}

// drain ends the tracing, and passes on all that is still held.
func (s *session) drain() error {
	armings := s.armer.groups[cycle.ArmedCycle].changes()
	err := s.disarm()
	s.pipeline.flush()
	isGone := s.Process.Exited() || s.Process.Replaced()
	s.pipeline.takeReadings(s.State.Finish(isGone), armings)
	return err
}

// A destination gives kept cycles to the output, and remembers the output's first error.
type destination struct {
	output cycle.Output
	err    error
}

func (d *destination) Cycle(c *cycle.Cycle) { d.check(d.output.Cycle(c)) }
func (d *destination) Async(a *cycle.Async) { d.check(d.output.Async(a)) }

func (d *destination) check(err error) {
	if d.err == nil {
		d.err = err
	}
}
