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
	"reflect"
	"runtime/debug"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/session"
	"github.com/schedprobe/schedprobe/internal/stall"
	"github.com/schedprobe/schedprobe/internal/tracer"
	"github.com/schedprobe/schedprobe/internal/view/words"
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
	// samplerProbes take the stacks of running threads. They are nil if samplerErr says why.
	samplerProbes *tracer.Sampler
	samplerErr    error
	// memory is the scheduler's, once a sampler reads it.
	memory *os.File
}

// Open does all that can fail before the scheduler is touched, or a command started.
func Open(c Config) (*Attachment, error) {
	s, err := prepare(c.Choice, c.Plan, c.Sandbox)
	if err != nil {
		return nil, err
	}
	a := &Attachment{config: c, scheduler: s}
	debug.FreeOSMemory() // what planning took, before loading adds to it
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
	inLoop, err := a.tracer.Calibrate()
	a.hitCost = budget.ColdHitCost(inLoop)
	return err
}

// Close removes every probe. The scheduler runs on.
func (a *Attachment) Close() {
	if a.samplerProbes != nil {
		a.samplerProbes.Close()
	}
	if a.memory != nil {
		_ = a.memory.Close()
	}
	if a.tracer != nil {
		a.tracer.Close()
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
	if err := a.tracer.SetTarget(a.scheduler.process.PID, a.scheduler.exe.Pinned()); err != nil {
		return nil, err
	}
	header := a.header()
	out, err := newOutputs(&a.config, header, to)
	if err != nil {
		return nil, err
	}
	defer out.close()

	monitor := a.newStallMonitor(out)
	summary, err := session.Run(ctx, session.Config{
		Settings:  a.config.Settings,
		Plan:      a.scheduler.plan,
		Header:    header,
		HitCost:   a.hitCost,
		Seed:      rand.Uint64(),
		Tracer:    a.tracer,
		Clock:     kernelClock{},
		Output:    cycle.Join(out.all(), startNotices{attachment: a}),
		Observers: out.observers,
		Notify:    a.config.Notify,
		Process:   a.scheduler,
		Queues:    out,
		Stalls:    monitor,
		Suspender: signalSuspender{signals: a.config.Suspend, tracer: a.tracer},
	})
	if summary == nil {
		return nil, err
	}
	return summary, cmp.Or(err, out.finish(ctx, summary))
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
	return m
}

func (a *Attachment) newSampler() (*stall.Sampler, error) {
	s := a.scheduler
	if err := cmp.Or(s.programErr, a.samplerErr); err != nil {
		return nil, err
	}
	memory, entry, err := s.process.OpenMemory()
	if err != nil {
		return nil, err
	}
	a.memory = memory
	return stall.New(stall.Config{
		Program: s.program, Memory: memory, Entry: entry, Threads: s.process, Probes: a.samplerProbes,
		Now: tracer.Now, Share: a.config.Budget.Sampling(), Hit: a.hitCost.Emulated,
	}), nil
}

func (a *Attachment) header() *cycle.Header {
	s := a.scheduler
	sites := "auto"
	if a.config.Plan.Plain {
		sites = "plain"
	}
	host, _ := os.Hostname() // left empty if there is none
	container, pod := s.process.Container()
	text := func(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
	return &cycle.Header{
		Schema:  cycle.Schema,
		Target:  fmt.Sprintf("%d-%08x", s.process.PID, rand.Uint32()),
		Start:   cycle.Time{Time: time.Now()},
		Version: a.config.Version,
		Process: cycle.Process{
			PID: s.process.PID, Name: text(s.process.Exe.Base()), Host: text(host), Container: container, Pod: pod,
		},
		Binary:     cycle.Binary{Path: text(s.process.Exe.Path), GoVersion: s.goVersion, Arch: s.plan.Arch.Name},
		Profile:    s.plan.Profile.Name,
		Detail:     a.config.Plan.Detail,
		Sites:      sites,
		Budget:     a.config.Budget.String(),
		Keep:       a.config.Keep,
		Kinds:      s.plan.Kinds,
		Levels:     s.plan.Levels(),
		Vocabulary: vocabularyOf(s.plan.Profile),
		Warnings:   s.plan.WarningTexts(),
	}
}

// vocabularyOf returns a profile's vocabulary. A copy of a built-in profile that has
// none gets the original's.
func vocabularyOf(p *profile.Profile) cycle.Vocabulary {
	if reflect.ValueOf(p.Vocabulary).IsZero() {
		return profile.VocabularyOf(p.Name)
	}
	return p.Vocabulary
}

// startNotices tells the user what is traced. It is an output because the header comes
// once the probes are armed, so whoever waits for the notice misses no cycle after it.
type startNotices struct {
	cycle.Discard
	attachment *Attachment
}

func (n startNotices) Header(h *cycle.Header) error {
	a, notify := n.attachment, n.attachment.config.Notify
	for _, warning := range h.Warnings {
		notify(diag.Notice{Warning: true, Text: warning})
	}
	if a.samplerErr != nil {
		notify(diag.Warning(fmt.Errorf("slow cycles will have no causes or stacks: %w", a.samplerErr)))
	} else if err := a.samplerProbes.Clockless; err != nil {
		notify(diag.Warning(fmt.Errorf("slow cycles will have stacks only while they wait: %w", err)))
	}
	notify(diag.Notice{Text: fmt.Sprintf("tracing pid %d (%s) as %s, budget %s; keeping %s",
		h.Process.PID, h.Process.Name, h.Profile, h.Budget, words.Keep(&h.Keep))})
	return nil
}

func (a *Attachment) noteIfLeftRunning() {
	s := a.scheduler
	if s.command != nil && !s.process.Exited() {
		a.config.Notify(diag.Notice{Text: fmt.Sprintf("the command runs on as pid %d", s.process.PID)})
	}
}
