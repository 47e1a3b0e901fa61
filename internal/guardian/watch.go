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
	// The guardian is killed if it does not run itself for so long, while it holds only the
	// root's probes, while it holds more, and while it is in a link's system call.
	rootKillAfter, deepKillAfter, callKillAfter = 12, 4, 25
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

// expire takes a lease that ran out some time ago.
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

// setKillTimer gives the guardian the less time to be away, the more it holds.
func (h *holder) setKillTimer() {
	switch armed := h.lease.Gate().Arming(); {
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
