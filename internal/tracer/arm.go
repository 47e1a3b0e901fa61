package tracer

import (
	"errors"
	"os"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/guardian"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// SetTarget chooses the process to probe, with the file that it runs, and starts the guardian.
// The file must stay open. It comes after LoadSampler and Calibrate.
func (t *Tracer) SetTarget(pid int, exe *os.File) error {
	t.target = uprobe.Target{PID: pid, Exe: exe}
	return t.startGuardian()
}

func (t *Tracer) startGuardian() (err error) {
	c := guardian.Config{
		Settings: guardian.Settings{PID: t.target.PID, Method: t.method, Length: t.LeaseLength},
		Command:  t.guardianCommand, Exe: t.target.Exe, Lease: t.lease,
		Section: t.objects.Section, Alarms: t.objects.Alarms, Cookies: t.objects.Cookies, Probe: t.objects.Probe,
	}
	if s := t.sampler; s != nil {
		c.Samples, c.Tick, c.Wake = true, s.objects.Tick, s.objects.Wake
	}
	t.guardian, err = guardian.Start(c)
	return err
}

// ClearLeaks removes the breakpoints that a killed guardian has left at some offsets.
func (t *Tracer) ClearLeaks(offsets []uint64) error {
	if len(offsets) == 0 || t.guardian == nil {
		return nil
	}
	return t.guardian.Clear(offsets)
}

// Armed returns what is armed, as of the latest Arm or Refresh.
func (t *Tracer) Armed() cycle.Arming { return t.gate.Arming() }

// HasLapsed reports whether the guardian has died, or has disarmed something, since the last Refresh.
func (t *Tracer) HasLapsed() bool { return t.lease.GuardianDied() || t.lease.Gate() != t.gate }

// Refresh catches up with what the guardian has disarmed by itself, and returns when each group was closed.
func (t *Tracer) Refresh() (closed bpf.ClosedAt) {
	if t.guardian != nil && t.lease.GuardianDied() {
		t.reapGuardian()
	}
	t.gate = t.lease.Gate()
	for _, group := range bpf.Groups {
		closed[group] = t.lease.ClosedAt(group)
	}
	return closed
}

// reapGuardian waits until a dead guardian's links are closed. When it died is not known, so
// the gate counts as closed from the last time that it was seen alive.
func (t *Tracer) reapGuardian() {
	t.guardian.Close()
	t.guardian = nil
	t.lease.SetGate(t.lease.Gate().With(cycle.ArmedNone), t.renewedAt)
}

// Arm arms or disarms groups until just those in to are armed. It does not wait for probes to be
// removed: their records stop at once, and their hits within a grace period. It may arm less
// than was asked for, which the next Refresh shows.
func (t *Tracer) Arm(to cycle.Arming) error {
	before := t.Armed()
	isAlreadyDisarmed := to < before && t.guardian == nil
	if to == before || isAlreadyDisarmed {
		return nil
	}
	if t.guardian == nil {
		if err := t.replaceGuardian(); err != nil {
			return err
		}
	}
	request := guardian.Arming{From: t.gate, To: to}
	for _, group := range bpf.Groups[before:max(to, before)] {
		request.Batches[group] = t.batchesOf(group)
	}
	gate, err := t.guardian.Arm(request)
	switch {
	case errors.Is(err, guardian.ErrDied):
		t.reapGuardian()
		return nil
	case err != nil:
		t.gate = gate
		return t.explainAttach(err)
	case gate == t.gate.With(to):
		t.gate = gate
	}
	return nil
}

func (t *Tracer) replaceGuardian() error {
	if err := t.startGuardian(); err != nil {
		return err
	}
	if t.OnGuardianReplaced != nil {
		t.OnGuardianReplaced()
	}
	return nil
}

// batchesOf puts the sites that were hot last time after the others, in a link of their own
// that is also removed first. They then spend the least time in place behind a closed gate,
// where their hits cost and tell nothing. Only uprobe_multi can divide its sites anew each time.
func (t *Tracer) batchesOf(group bpf.Group) [][]guardian.Site {
	var most uint64
	for i := range t.plan.Sites {
		if t.plan.Sites[i].Group() == group {
			most = max(most, t.recentHits[i])
		}
	}
	var cold, hot []guardian.Site
	for i := range t.plan.Sites {
		s := &t.plan.Sites[i]
		if s.Group() != group {
			continue
		}
		site := guardian.Site{Index: i, Offset: uint64(s.Offset)}
		if t.recentHits[i] > most/8 && t.method == uprobe.Multi {
			hot = append(hot, site)
		} else {
			cold = append(cold, site)
		}
		t.recentHits[i] /= 2
	}
	return [][]guardian.Site{cold, hot}
}

// Renew extends the lease on what is armed, and on what the next Arm adds.
func (t *Tracer) Renew(terms bpf.Terms, counts *bpf.ProbeCounts) error {
	t.renewedAt = bpf.Now()
	var cutoffs [bpf.NumGroups]uint64
	for group, hits := range counts.Hits {
		cutoffs[group] = guardian.NoCutoff
		if more := terms.Cutoffs[group]; more > 0 {
			cutoffs[group] = hits[0] + hits[1]*t.steppedHits + more
		}
	}
	t.lease.Renew(cutoffs, t.renewedAt+bpf.Ktime(t.LeaseLength))
	return t.objects.WakeAt.Set(terms.WakeAt(counts))
}

// WaitDetached returns once every probe that was disarmed has left the target.
func (t *Tracer) WaitDetached() {
	if t.guardian != nil {
		t.guardian.Settle()
	}
}
