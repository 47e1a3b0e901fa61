package oracle

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A tracer stands in for package tracer: it arms the simulated kernel and reads its ring.
// Each of its calls takes simulated time, in which the scheduler runs.
type tracer struct {
	*world
	// afterRead is called at the end of each read.
	afterRead func()
	closedAt  bpf.ClosedAt
}

const (
	// recordCost is the time that the reader takes to handle one record.
	recordCost = 150 * time.Nanosecond
	// maxBatch is the number of records after which a read ends, as in package tracer.
	maxBatch = 8192
)

func (t *tracer) randomDuration(least, most time.Duration) time.Duration {
	return least + time.Duration(t.kernel.random.Int64N(int64(most-least)))
}

func (t *tracer) Armed() cycle.Arming { return t.kernel.gate.Arming() }

func (t *tracer) Refresh() bpf.ClosedAt { return t.closedAt }

func (t *tracer) QuickDetach() bool { return t.kernel.quickDetach }

// Arm places the probes and then opens the gate. When it disarms a group, the gate
// closes at once, and the probes are removed later.
func (t *tracer) Arm(n cycle.Arming) error {
	k := t.kernel
	before := t.Armed()
	for _, group := range bpf.Groups[before:max(n, before)] {
		t.advance(t.randomDuration(100*time.Microsecond, 400*time.Microsecond), false)
		k.inPlaceUntil[group] = never
		t.advance(t.randomDuration(20*time.Microsecond, 200*time.Microsecond), false)
	}
	k.gate = k.gate.With(n)
	detachDelay := t.randomDuration(50*time.Microsecond, 400*time.Microsecond)
	if !k.quickDetach {
		detachDelay *= 500
	}
	for _, group := range bpf.Groups[n:max(n, before)] {
		k.inPlaceUntil[group] = after(t.now, detachDelay)
		t.closedAt[group] = t.now
	}
	t.truth.noteArming(before, n, t.now)
	return nil
}

func (t *tracer) WaitDetached() {}

func (t *tracer) Read(wait time.Duration, handle func([]byte)) (drained bool, err error) {
	defer t.afterRead()
	k := t.kernel
	if !k.woken {
		t.advance(wait+t.randomDuration(5*time.Microsecond, 100*time.Microsecond), true)
	}
	if k.happens(k.readerStalls) {
		t.advance(t.randomDuration(time.Millisecond, 80*time.Millisecond), false)
	}
	for total := 0; total < maxBatch; {
		k.woken = false
		records := k.drain(handle)
		if records == 0 {
			return true, nil
		}
		t.advance(time.Duration(records)*recordCost, false)
		total += records
	}
	return false, nil
}

func (t *tracer) Counts() (bpf.ProbeCounts, error) { return t.kernel.counts, nil }

func (t *tracer) Renew(terms bpf.Terms, counts *bpf.ProbeCounts) error {
	t.kernel.wakeAt = terms.WakeAt(counts)
	return nil
}

func (t *tracer) Now() bpf.Ktime { return t.now }

// boot is the wall-clock time at which the simulated clock reads 0.
var boot = time.Date(2025, time.March, 1, 12, 0, 0, 0, time.UTC)

func (t *tracer) Wall(at bpf.Ktime) time.Time { return boot.Add(time.Duration(at)) }
