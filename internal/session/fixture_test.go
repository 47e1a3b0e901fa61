package session

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A fixture is a session of 10 s that keeps every cycle, with all that it did.
type fixture struct {
	config  Config
	tracer  *fakeTracer
	output  *recorder
	notices []string
}

func newFixture(t *testing.T) *fixture {
	p := toyPlan(t)
	f := &fixture{tracer: &fakeTracer{plan: p}, output: &recorder{}}
	f.config = Config{
		Settings: Settings{Budget: budget.Limit{Off: true}, Keep: cycle.Keep{All: true}, Duration: 10 * time.Second},
		Plan:     p,
		Header:   &cycle.Header{Process: cycle.Process{PID: 42}, Kinds: p.Kinds},
		HitCost:  cycle.HitCost{Emulated: time.Microsecond, Stepped: 10 * time.Microsecond},
		Tracer:   f.tracer,
		Clock:    f.tracer,
		Output:   f.output,
		Notify:   func(n diag.Notice) { f.notices = append(f.notices, n.Text) },
	}
	return f
}

func (f *fixture) run(t *testing.T) *cycle.Summary {
	t.Helper()
	final, err := Run(t.Context(), f.config)
	if err != nil {
		t.Fatal(err)
	}
	return final
}

func toyPlan(t *testing.T) *plan.Plan {
	t.Helper()
	file, err := gobin.Open(bintest.Build(t, "amd64", bintest.Strip))
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.Load(bintest.Path("profile.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	made, err := plan.Build(file, p, plan.Options{Detail: cycle.TierNode})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// A recorder is an output that remembers what it was given.
type recorder struct {
	cycle.Discard
	err       error
	cycles    []*cycle.Cycle
	stuck     []*cycle.Stuck
	summaries []*cycle.Summary
}

func (r *recorder) Cycle(c *cycle.Cycle) error {
	r.cycles = append(r.cycles, c)
	return r.err
}

func (r *recorder) Stuck(s *cycle.Stuck) error {
	r.stuck = append(r.stuck, s)
	return nil
}

func (r *recorder) Summary(s *cycle.Summary) error {
	r.summaries = append(r.summaries, s)
	return nil
}

// The fake scheduler runs one empty cycle in each period.
const (
	period      = 100 * time.Millisecond
	cycleBegins = 10 * time.Millisecond
	cycleEnds   = 50 * time.Millisecond
	// bootTime is the clock's reading at the start.
	bootTime = bpf.Ktime(time.Hour)
)

// A fakeTracer is both the Tracer and the Clock. Time passes only while it reads.
type fakeTracer struct {
	plan     *plan.Plan
	elapsed  time.Duration
	gate     bpf.Gate
	counts   bpf.ProbeCounts
	closedAt bpf.ClosedAt
	// At stoppedAt, the lease runs out while a read takes stoppedFor.
	stoppedAt, stoppedFor time.Duration
	// changes lists each new number of armed tiers.
	changes []cycle.Tier
}

func (f *fakeTracer) Now() bpf.Ktime                          { return bootTime + bpf.Ktime(f.elapsed) }
func (f *fakeTracer) Wall(t bpf.Ktime) time.Time              { return time.Unix(0, int64(t)) }
func (f *fakeTracer) Armed() cycle.Arming                     { return f.gate.Arming() }
func (f *fakeTracer) Counts() (bpf.ProbeCounts, error)        { return f.counts, nil }
func (f *fakeTracer) Renew(bpf.Terms, *bpf.ProbeCounts) error { return nil }
func (f *fakeTracer) Refresh() bpf.ClosedAt                   { return f.closedAt }
func (f *fakeTracer) QuickDetach() bool                       { return true }

func (f *fakeTracer) Arm(a cycle.Arming) error {
	if a != f.Armed() {
		f.changes = append(f.changes, a.Tiers())
	}
	f.setGate(a)
	return nil
}

func (f *fakeTracer) setGate(a cycle.Arming) {
	for _, group := range bpf.Groups[min(a, f.Armed()):f.Armed()] {
		f.closedAt[group] = f.Now()
	}
	f.gate = f.gate.With(a)
}

// Read takes 10 ms, whatever the wait, so that the tests' times do not depend on the budget's.
func (f *fakeTracer) Read(_ time.Duration, handle func([]byte)) (bool, error) {
	f.elapsed += 10 * time.Millisecond
	if f.elapsed == f.stoppedAt {
		f.setGate(cycle.ArmedNone)
		f.elapsed += f.stoppedFor
	}
	if f.Armed() == cycle.ArmedNone {
		return true, nil
	}
	switch f.elapsed % period {
	case cycleBegins:
		handle(f.rootRecord(plan.Enter))
	case cycleEnds:
		handle(f.rootRecord(plan.AfterCall))
	}
	return true, nil
}

func (f *fakeTracer) rootRecord(verb plan.Verb) []byte {
	for i, site := range f.plan.Sites {
		for _, action := range site.Actions {
			if !action.Hook.Root || action.Verb != verb {
				continue
			}
			f.counts.Hits[cycle.TierCycle][0]++
			record := make([]byte, site.Bytes)
			*bpf.Header(record) = bpf.ProbeHeader{
				Time: uint64(f.Now()), G: 1, Goid: 1,
				Depth: uint32(1000 - action.Depth), Site: uint16(i),
			}
			f.gate.Stamp(bpf.Header(record))
			return record
		}
	}
	panic("the root has no such site")
}
