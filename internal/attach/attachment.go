// Package attach connects a session to a real process. It finds the process, plans and
// loads its probes, and gives the session the kernel's tracer, a stall monitor and
// queues for its outputs.
package attach

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/session"
	"github.com/schedprobe/schedprobe/internal/stall"
	"github.com/schedprobe/schedprobe/internal/state"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// Config says what to trace, how deeply and for how long.
type Config struct {
	Choice
	session.Settings
	Plan   plan.Options
	Tracer tracer.Options
	// Sandbox, unless it is nil, tries each plan in a child process first.
	Sandbox *PlanSandbox
	// Telemetry may be nil.
	Telemetry *otlp.Telemetry
	// KeepsSlow adds the rule that slow cycles are kept, by the profile's threshold if no other is given.
	KeepsSlow bool
	// Stuck is the age from which an open cycle, or the lack of any, is reported.
	Stuck time.Duration
	// NotifyStuck also reports a stuck cycle to Notify, for outputs that cannot show one.
	NotifyStuck bool
	// Service is set for an attachment of the agent. Its Telemetry then outlives it, and
	// no output may hold up its end, since nobody would press Ctrl-C.
	Service bool
	// Version is probe's own.
	Version string
	Notify  diag.Notify
	// On each signal from Suspend, the probes are removed and this process stops.
	Suspend <-chan os.Signal
}

// An Attachment is a scheduler for which the BPF programs have been loaded.
type Attachment struct {
	config    Config
	scheduler *scheduler
	tracer    *tracer.Tracer
	hitCost   cycle.HitCost
	measured  tracer.Calibration
	// samplerProbes take the stacks of running threads. They are nil if samplerErr says why.
	samplerProbes *tracer.Sampler
	samplerErr    error
	// memory is the scheduler's, once it is read, and entry is where its program was entered.
	memory *os.File
	entry  uint64
}

// Open does all that can fail before the scheduler is touched, or a command started.
func Open(c Config) (*Attachment, error) {
	tracer.PrepareCalibration()
	s, err := prepare(c.Choice, c.Plan, c.Sandbox)
	if err != nil {
		return nil, err
	}
	c.Keep.DefaultSlow = time.Duration(s.plan.Profile.Slow)
	if c.KeepsSlow {
		c.Keep.Slow = new(c.Keep.Threshold())
	}
	a := &Attachment{config: c, scheduler: s}
	debug.FreeOSMemory() // Planning's memory is given back before loading adds to it.
	if err := a.load(); err != nil {
		a.Close()
		return nil, err
	}
	slowDownSysmon()
	debug.FreeOSMemory()
	return a, nil
}

func (a *Attachment) load() (err error) {
	if err := a.config.Check(a.scheduler.plan); err != nil {
		return err
	}
	a.tracer, err = tracer.Load(a.scheduler.plan, a.config.Tracer)
	if err != nil {
		return err
	}
	a.samplerProbes, a.samplerErr = a.tracer.LoadSampler()
	a.measured, err = a.tracer.Calibrate()
	a.hitCost = budget.ColdHitCost(a.measured.Hit)
	return err
}

// Close removes every probe. The scheduler runs on.
func (a *Attachment) Close() {
	if a.tracer != nil {
		a.tracer.Close()
	}
	if a.samplerProbes != nil {
		a.samplerProbes.Close()
	}
	if a.memory != nil {
		_ = a.memory.Close()
	}
	a.scheduler.close()
}

// Run traces until ctx ends, a limit is reached or the scheduler exits. If tracing began,
// it returns the final summary, even with an error. An output that is also a
// cycle.Observer is told of every call and every cycle.
func (a *Attachment) Run(ctx context.Context, to []cycle.Output) (*cycle.Summary, error) {
	if err := a.scheduler.start(); err != nil {
		return nil, err
	}
	defer a.noteIfLeftRunning()
	if err := a.tracer.SetTarget(a.scheduler.process.PID, a.scheduler.exe.File); err != nil {
		return nil, err
	}
	a.clearLeaks()
	a.tracer.OnGuardianReplaced = a.clearLeaks
	header := a.header()
	out, err := newOutputs(&a.config, header, to)
	if err != nil {
		return nil, err
	}
	defer out.close()

	monitor := a.newStallMonitor(out)
	var states session.StateMonitor
	monitor.state = a.newStateMonitor()
	if monitor.state != nil {
		states = monitor.state
		defer monitor.state.close()
	}
	summary, err := session.Run(ctx, session.Config{
		Settings:           a.config.Settings,
		Plan:               a.scheduler.plan,
		Header:             header,
		HitCost:            a.hitCost,
		SparseCosts:        budget.SparseHitCosts(a.measured.Hit),
		Grace:              a.measured.Grace,
		Running:            a.scheduler.running(),
		Seed:               rand.Uint64(),
		Tracer:             a.sessionTracer(),
		Clock:              kernelClock{},
		Output:             cycle.Join(out.all(), notices{attachment: a}),
		Observers:          out.observers,
		LifecycleObservers: out.lifecycleObservers,
		Stuck:              a.config.Stuck,
		State:              states,
		Notify:             a.config.Notify,
		Process:            a.scheduler,
		Queues:             out,
		Stalls:             monitor,
		Suspender:          signalSuspender{signals: a.config.Suspend, tracer: a.tracer},
	})
	if summary == nil {
		return nil, err
	}
	return summary, cmp.Or(err, out.finish(ctx, summary))
}

func (a *Attachment) sessionTracer() session.Tracer {
	if a.scheduler.exe.IsOnOverlay() && a.openMemory() == nil {
		return &overlayTracer{Tracer: a.tracer, attachment: a}
	}
	return a.tracer
}

func (a *Attachment) newStallMonitor(out *outputs) *stallMonitor {
	m := &stallMonitor{
		slow:        a.config.Keep.Threshold(),
		stuck:       a.config.Stuck,
		stopped:     a.scheduler.process.Stopped,
		notify:      a.config.Notify,
		notifyStuck: a.config.NotifyStuck,
		setOpenAge:  out.setOpenAge,
	}
	m.sampler, a.samplerErr = a.newSampler()
	if m.sampler != nil {
		m.survey = &stall.Survey{Profile: m.sampler.NewProfile()}
	}
	return m
}

// openMemory opens the scheduler's memory, unless that has been done.
func (a *Attachment) openMemory() (err error) {
	if a.memory != nil || a.scheduler.programErr != nil {
		return a.scheduler.programErr
	}
	a.memory, a.entry, err = a.scheduler.process.OpenMemory()
	return err
}

func (a *Attachment) newSampler() (*stall.Sampler, error) {
	if err := cmp.Or(a.openMemory(), a.samplerErr); err != nil {
		return nil, err
	}
	return stall.New(a.samplerConfig(a.samplerProbes)), nil
}

func (a *Attachment) samplerConfig(probes stall.Probes) stall.Config {
	return stall.Config{
		Program: a.scheduler.program, Memory: a.memory, Entry: a.entry, Threads: a.scheduler.process, Probes: probes,
		Now: bpf.Now, Share: a.config.Budget.Sampling(), Hit: a.hitCost.Emulated,
	}
}

// newStateMonitor returns a monitor that has started, or nil if the scheduler's memory cannot be read.
func (a *Attachment) newStateMonitor() *stateMonitor {
	if a.openMemory() != nil {
		return nil
	}
	// This sampler takes only quick looks, which need no probes.
	m := &stateMonitor{
		sampler: stall.New(a.samplerConfig(nil)), wanted: a.config.Keep.SoleName(), process: a.scheduler.process,
	}
	if planned := a.scheduler.plan.State; planned != nil && len(planned.Roots) > 0 {
		m.reader = state.NewReader(planned, a.memory, m.sampler.Process)
		m.channels = planned.Channels
	}
	m.start(a.scheduler.plan.HasAliases())
	return m
}

func (a *Attachment) header() *cycle.Header {
	h := a.scheduler.header(a.config.Version)
	h.Detail = a.config.Plan.Detail
	h.Budget = a.config.Budget.String()
	h.Keep = a.config.Keep
	h.Sites = "auto"
	if a.config.Plan.Plain {
		h.Sites = "plain"
	}
	return h
}

func (a *Attachment) noteIfLeftRunning() {
	s := a.scheduler
	if s.command != nil && !s.process.Exited() {
		const text = "probe did not stop the command, which runs on as pid %d"
		a.config.Notify(diag.Notice{Text: fmt.Sprintf(text, s.process.PID)})
	}
}
