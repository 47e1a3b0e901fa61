package guardian

import (
	"slices"
	"time"

	"github.com/cilium/ebpf/ringbuf"
	"github.com/prometheus/procfs"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// These count in lengths of a lease.
const (
	// maxLateness is how long after the lease the probes stay if probe is only late. Their cutoffs bound the cost.
	maxLateness = 8
	// The guardian is killed if it does not run for one of these times.
	rootKillAfter = 12 // It holds only the root's probes.
	deepKillAfter = 4  // It holds more.
	callKillAfter = 25 // It is in a link's system call.
)

// watchLease disarms what probe no longer looks after.
func (h *holder) watchLease() {
	for {
		h.mu.Lock()
		left := h.lease.until().Sub(bpf.Now())
		if left <= 0 {
			h.expire(-left)
		}
		h.setKillTimer()
		wait := min(left, h.Length)
		switch {
		case h.lease.Gate().Arming() == cycle.ArmedNone && !h.isSampling():
			wait = h.Length
		case left <= 0:
			wait = h.Length / 4
		}
		h.mu.Unlock()
		time.Sleep(wait)
	}
}

// expire handles a lease that ran out some time ago. It stops all sampling, and removes the probes too
// if probe is stopped or very late.
func (h *holder) expire(ago time.Duration) {
	h.stopSampling()
	isArmed := h.lease.Gate().Arming() > cycle.ArmedNone
	if isArmed && (ago > maxLateness*h.Length || h.parentIsStopped()) {
		h.disarmTo(cycle.ArmedNone)
	}
}

func (h *holder) parentIsStopped() bool {
	parent, err := procfs.NewProc(h.parent)
	if err != nil {
		return false
	}
	stat, err := parent.Stat()
	return err == nil && (stat.State == "T" || stat.State == "t")
}

// setKillTimer sets how long the guardian may go without running. The more it holds, the shorter that is.
func (h *holder) setKillTimer() {
	armed := h.lease.Gate().Arming()
	switch {
	case armed > cycle.ArmedCycle || h.isSampling():
		h.killTimer.set(deepKillAfter * h.Length)
	case armed > cycle.ArmedNone:
		h.killTimer.set(rootKillAfter * h.Length)
	default:
		h.killTimer.set(0)
	}
}

// watchAlarms disarms each group that the program says has reached its cutoff.
func (h *holder) watchAlarms(alarms *ringbuf.Reader) {
	var alarm ringbuf.Record
	for alarms.ReadInto(&alarm) == nil {
		above := slices.Index(bpf.Groups[:], bpf.Group(alarm.RawSample[0]))
		h.mu.Lock()
		h.disarmTo(cycle.Arming(above))
		h.mu.Unlock()
	}
}
