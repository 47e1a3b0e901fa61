package guardian

import (
	"errors"
	"io"
	"sync"

	"github.com/cilium/ebpf"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// A holder has all that the guardian has placed in the target.
type holder struct {
	Settings
	parent            int
	lease             *Lease
	killTimer         *killTimer
	probe, tick, wake *ebpf.Program
	// alarms is only kept open.
	alarms  *ebpf.Map
	closing sync.WaitGroup

	// mu guards the rest, and the writing of the gate.
	mu       sync.Mutex
	attacher *uprobe.Attacher
	links    [bpf.NumGroups][]io.Closer
	waker    []io.Closer
	clocks   map[int]io.Closer
}

func (h *holder) arm(a *Arming) error {
	before := h.lease.Gate()
	if before != a.From || a.To <= before.Arming() {
		h.disarmTo(a.To)
		return nil
	}
	gate := before.With(a.To)
	for _, group := range bpf.Groups[before.Arming():a.To] {
		if err := h.attachGroup(group, a.Batches[group], gate); err != nil {
			// What was attached must not match the next gate that opens.
			h.lease.SetGate(gate.With(before.Arming()), bpf.Now())
			h.disarmTo(before.Arming())
			return err
		}
	}
	h.lease.SetGate(gate, bpf.Now())
	return nil
}

func (h *holder) attachGroup(group bpf.Group, batches [][]Site, gate bpf.Gate) error {
	for _, batch := range batches {
		sites := make([]uprobe.Site, len(batch))
		for i, s := range batch {
			sites[i] = uprobe.Site{Offset: s.Offset, Cookie: gate.Cookie(s.Index, group)}
		}
		links, err := h.attach(h.probe, sites)
		h.links[group] = append(h.links[group], links...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *holder) attach(program *ebpf.Program, sites []uprobe.Site) ([]io.Closer, error) {
	h.killTimer.beginCall()
	defer h.killTimer.endCall()
	return h.attacher.Attach(program, sites)
}

// disarmTo leaves at most so much armed. Records stop at once, and hits when the links have closed.
func (h *holder) disarmTo(most cycle.Arming) {
	gate := h.lease.Gate()
	most = min(most, gate.Arming())
	h.lease.SetGate(gate.With(most), bpf.Now())
	for _, group := range bpf.Groups[most:] {
		h.detach(h.links[group])
		h.links[group] = nil
	}
}

// detach closes links in the background, since each waits for RCU grace periods
// long after its breakpoints are gone.
func (h *holder) detach(links []io.Closer) {
	for _, l := range links {
		h.killTimer.beginCall()
		h.closing.Go(func() {
			_ = l.Close()
			h.killTimer.endCall()
		})
	}
}

var errNoSampler = errors.New("the BPF programs that sample stacks are not loaded")

func (h *holder) setWaker(offsets []uint64) (err error) {
	h.detach(h.waker)
	h.waker = nil
	switch {
	case len(offsets) == 0:
		return nil
	case !h.Samples:
		return errNoSampler
	}
	h.waker, err = h.attach(h.wake, unplannedSites(offsets))
	return err
}

// unplannedSites returns sites that are no plan's.
func unplannedSites(offsets []uint64) []uprobe.Site {
	sites := make([]uprobe.Site, len(offsets))
	for i, offset := range offsets {
		sites[i] = uprobe.Site{Offset: offset, Cookie: bpf.NoSite}
	}
	return sites
}

func (h *holder) setClock(c *clock) error {
	if old, ok := h.clocks[c.Thread]; ok {
		_ = old.Close()
		delete(h.clocks, c.Thread)
	}
	switch {
	case c.Period == 0:
		return nil
	case !h.Samples:
		return errNoSampler
	}
	started, err := uprobe.StartClock(c.Thread, c.Period, h.tick)
	if err == nil {
		h.clocks[c.Thread] = started
	}
	return err
}

func (h *holder) isSampling() bool { return len(h.waker)+len(h.clocks) > 0 }

func (h *holder) stopSampling() {
	_ = h.setWaker(nil)
	for thread := range h.clocks {
		_ = h.setClock(&clock{Thread: thread})
	}
}

// clear attaches to some breakpoints and lets go again. The kernel then removes those that no one else holds.
func (h *holder) clear(offsets []uint64) error {
	links, err := h.attach(h.probe, unplannedSites(offsets))
	h.detach(links)
	h.closing.Wait()
	return err
}

func (h *holder) closeAll() {
	// The lock is kept, so that nothing else happens before the exit.
	h.mu.Lock()
	h.stopSampling()
	h.disarmTo(cycle.ArmedNone)
	h.setKillTimer()
	h.closing.Wait()
	h.attacher.Close()
}
