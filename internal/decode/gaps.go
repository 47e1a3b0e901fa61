package decode

import (
	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// No entry is ever matched with a return across a loss of events, or across a change
// in the arming of its tier. Such a call ends where it was last seen.

// catchUp takes in the losses and the arming since the goroutine's previous record.
func (t *Task) catchUp(h *bpf.ProbeHeader) *Task {
	if int32(h.Lost-t.lost) > 0 {
		t = t.noteLoss(h.Lost, h.LostStarts != t.lostStarts)
	}
	if t == nil {
		return nil
	}
	gate := bpf.GateOf(h)
	changed := cycle.TierCycle
	for changed < cycle.NumTiers && gate.Epoch(changed) == t.gate.Epoch(changed) {
		changed++
	}
	if changed == cycle.NumTiers {
		return t
	}
	t.isCounted = t.decoder.plan.CountsByExits && gate.GroupEpoch(bpf.Ends) == t.gate.GroupEpoch(bpf.Ends)
	t.noteUnseen(changed)
	keep := 0
	for keep < len(t.Calls) && t.Calls[keep].Hook.Tier < changed {
		keep++
	}
	if changed > cycle.TierCycle {
		t.Detail = min(t.Detail, changed-1)
	}
	if t.abandon(keep, cycle.Disarmed) == nil {
		return nil
	}
	t.gate, t.armed = gate, deepestTier(gate)
	return t
}

// noteUnseen notes that calls of a tier, and of those below it, may have gone unseen inside the open ones.
func (t *Task) noteUnseen(from cycle.Tier) {
	for _, c := range t.Calls {
		c.Traced = min(c.Traced, max(from, 1)-1)
	}
	for tier := from; tier < cycle.NumTiers; tier++ {
		t.Breaks[tier]++
	}
}

// markIncomplete notes that some call is missing, of which nothing more is known.
func (t *Task) markIncomplete() {
	for ; t != nil; t = t.Owner {
		t.Incomplete = true
		t.noteUnseen(cycle.TierCycle)
	}
}

// noteLoss closes what a loss may have touched. The root has room of its own in the
// ring, so it stays open unless one of its records may be among the lost.
func (t *Task) noteLoss(total uint32, rootToo bool) *Task {
	t.LostEvents += uint64(total - t.lost)
	t.lost = total
	t.retrying = ""
	t.markIncomplete()
	t.dropWorkers(0)
	if rootToo || t.Role != "" {
		return t.abandon(0, cycle.Lost)
	}
	return t.abandon(1, cycle.Lost)
}

func (d *Decoder) missCycles(n uint64) {
	d.Missed += n
	d.nextNumber += n
	d.previousEnd = 0
	d.untimed.mayBeMissed = true
}

// noteLostStarts gives the cycles that were lost whole their numbers. Records of
// different threads may hold the count out of order.
func (d *Decoder) noteLostStarts(total uint32) {
	if n := int32(total - d.lostStarts); n > 0 {
		d.lostStarts = total
		d.missCycles(uint64(n))
	}
}

// Sync tells of losses that no later record has. Every record from before the
// counts were read must have been given to Record.
func (d *Decoder) Sync(counts bpf.ProbeCounts) {
	if counts.Lost == d.Lost {
		return
	}
	d.handler.Lost(counts.Lost - d.Lost)
	mayHaveEnded := counts.LostEnds != d.lostEnds
	d.Lost, d.lostEnds = counts.Lost, counts.LostEnds
	for _, list := range []*[]*Task{&d.tasks.async, &d.tasks.cycles} {
		// Ending one task may take others off the list.
		for i := len(*list) - 1; i >= 0; i = min(i, len(*list)) - 1 {
			if t := (*list)[i]; int32(uint32(counts.Lost)-t.lost) > 0 {
				t.noteLoss(uint32(counts.Lost), mayHaveEnded)
			}
		}
	}
	d.noteLostStarts(uint32(counts.LostStarts))
}

// Stop ends what was open when the cycle tier was disarmed. Cycles are still counted if the
// root's exits have stayed armed. All records up to then must have been given to Record.
func (d *Decoder) Stop(at bpf.Ktime, exitsStay bool) {
	exitsStay = exitsStay && d.plan.CountsByExits
	for _, list := range []*[]*Task{&d.tasks.cycles, &d.tasks.async} {
		for len(*list) > 0 {
			t := (*list)[0]
			t.latest = max(t.latest, at)
			t.isCounted = exitsStay
			t.abandon(0, cycle.Disarmed)
		}
	}
	if !exitsStay {
		d.untimed.after = 0
	}
}
