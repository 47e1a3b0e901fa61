package tracer

import (
	"cmp"
	"runtime"

	"github.com/cilium/ebpf/link"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// SetTarget chooses the process to probe, and the path of the file that it runs.
func (t *Tracer) SetTarget(pid int, exe string) (err error) {
	t.pid = pid
	t.exe, err = link.OpenExecutable(exe)
	return err
}

// Tiers returns how many tiers are armed, from the root down.
func (t *Tracer) Tiers() cycle.Tier { return t.gate.Tiers() }

// Arm leaves the first n tiers armed and no others. It does not wait for probes
// to go: their records stop at once, and their hits within a millisecond or so.
func (t *Tracer) Arm(n cycle.Tier) error {
	before, gate := t.gate.Tiers(), t.gate.With(n)
	if n == before {
		return nil
	}
	var attachErr error
	for tier := before; tier < n && attachErr == nil; tier++ {
		attachErr = t.attachTier(tier, gate)
	}
	if attachErr != nil {
		attachErr = t.explainAttach(attachErr)
		// What was attached must not match the next gate that opens.
		gate = gate.With(before)
		n = before
	}
	t.gate = gate
	gateErr := t.objects.Gate.Set(uint32(gate))
	for tier := n; tier < cycle.NumTiers; tier++ {
		t.detach(t.links[tier])
		t.links[tier] = nil
	}
	// The last goroutine to start, which has the hottest probes, then runs on this
	// thread. Another thread could wait milliseconds for a core.
	runtime.Gosched()
	return cmp.Or(attachErr, gateErr)
}

// attachTier places the sites that were hot last time after the others, in a link
// of their own that is also removed first. They then spend the least time in place
// behind a closed gate, where their hits cost and tell nothing.
func (t *Tracer) attachTier(tier cycle.Tier, gate bpf.Gate) error {
	var most uint64
	for i := range t.plan.Sites {
		if t.plan.Sites[i].Tier == tier {
			most = max(most, t.heat[i])
		}
	}
	for _, hot := range []bool{false, true} {
		var offsets, cookies []uint64
		for i := range t.plan.Sites {
			isHot := t.heat[i] > most/8
			if s := &t.plan.Sites[i]; s.Tier == tier && isHot == hot {
				offsets = append(offsets, uint64(s.Offset))
				cookies = append(cookies, gate.Cookie(i, tier))
			}
		}
		links, err := t.attach(t.exe, t.pid, offsets, cookies)
		t.links[tier] = append(t.links[tier], links...)
		if err != nil {
			return err
		}
	}
	for i := range t.plan.Sites {
		if t.plan.Sites[i].Tier == tier {
			t.heat[i] /= 2
		}
	}
	return nil
}

// attach returns the links that it made, even if it then fails.
func (t *Tracer) attach(exe *link.Executable, pid int, offsets, cookies []uint64) (links []link.Link, err error) {
	if t.multi && len(offsets) > 0 {
		options := link.UprobeMultiOptions{Addresses: offsets, Cookies: cookies, PID: uint32(pid)}
		l, err := exe.UprobeMulti(nil, t.objects.Probe, &options)
		if err != nil {
			return nil, err
		}
		return []link.Link{l}, nil
	}
	for i, offset := range offsets {
		l, err := exe.Uprobe("", t.objects.Probe, &link.UprobeOptions{Address: offset, Cookie: cookies[i], PID: pid})
		if err != nil {
			return links, err
		}
		links = append(links, l)
	}
	return links, nil
}

// detach closes links in the background, since each waits for RCU grace periods
// long after its breakpoints are gone.
func (t *Tracer) detach(links []link.Link) {
	for _, l := range links {
		t.detaching.Go(func() { _ = l.Close() })
	}
}

// WaitDetached returns once every probe that was disarmed has left the target.
func (t *Tracer) WaitDetached() { t.detaching.Wait() }
