package oracle

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// A host is what a scenario says of the kernel and the machine.
type host struct {
	// calibrated is what probe believes that a hit costs, and hitCost what it does cost.
	calibrated, hitCost time.Duration
	// quickDetach is set if probes leave within a millisecond, as with uprobe_multi.
	quickDetach bool
	ringBytes   int
	// These are the probabilities that the reader is held up before a read, that a hit is
	// lost although the ring has room, and that a text or a number is not in memory.
	readerStalls, hitLosses, textFaults, numberFaults float64
}

// A kernel simulates bpf/probe.c and its ring buffer.
type kernel struct {
	host
	random *rand.Rand
	// probes holds the entry and exit probes of each function, by its index. A probe that the plan lacks is nil.
	probes []struct{ entry, exit *probe }
	// swappedOut is a name that can never be read.
	swappedOut string

	gate   bpf.Gate
	counts bpf.ProbeCounts
	// inPlaceUntil says when each group's probes are removed. Until then they cost time, even if the gate is closed.
	inPlaceUntil [bpf.NumGroups]bpf.Ktime
	// wakeAt is the number of hits below the root at which the reader is woken, or 0.
	wakeAt uint64
	woken  bool

	// ring holds the unread records, each after a word with its length. As in the real
	// ring buffer, its memory is used again without being zeroed.
	ring []byte
	// filled counts the bytes of the unread records, without their length words.
	filled int
	// written counts all the records that were ever written.
	written int
	// current is the hit that the program runs for. It is here so that no hit allocates.
	current hit
}

const never = bpf.Ktime(math.MaxInt64)

// A probe is one site of the plan, with the expression that each of its reads stands for.
type probe struct {
	*plan.Site
	index  uint16
	action *plan.Action
	fields []field
}

// A field reads one expression of the profiles.
type field struct {
	ofResult bool
	number   func(*hit) uint64
	text     func(*hit) string
}

// A hit is a goroutine at a probe.
type hit struct {
	by      *goroutine
	subject *subject
	outcome *outcome
}

var fields = map[string]field{
	"parent(g)":       {number: func(h *hit) uint64 { return h.by.parentID }},
	"arg0":            {number: func(h *hit) uint64 { return h.subject.address }},
	"arg0.key":        {number: func(h *hit) uint64 { return h.subject.key }},
	"arg0.count":      {number: func(h *hit) uint64 { return uint64(h.subject.count) }},
	"arg0.name":       {text: func(h *hit) string { return h.subject.name }},
	"arg0.namespace":  {text: func(h *hit) string { return h.subject.namespace }},
	"result0":         {number: addressOfOutcome},
	"result0.code":    {ofResult: true, number: func(h *hit) uint64 { return junk<<32 | uint64(h.outcome.code) }},
	"result0.fit":     {ofResult: true, number: func(h *hit) uint64 { return uint64(h.outcome.fit) }},
	"result0.refused": {ofResult: true, number: func(h *hit) uint64 { return uint64(h.outcome.refused) }},
	"result0.text":    {ofResult: true, text: func(h *hit) string { return h.outcome.text }},
	"result0.request": {ofResult: true, text: func(h *hit) string { return h.outcome.request }},
	"result0.node":    {ofResult: true, text: func(h *hit) string { return h.outcome.node }},
}

// junk is what a word holds beside a narrow value, or after a read that failed.
const junk = 0xc000_1230

func addressOfOutcome(h *hit) uint64 {
	if h.outcome == nil {
		return 0
	}
	return junk
}

func newKernel(p *plan.Plan, h host, random *rand.Rand) *kernel {
	k := &kernel{host: h, random: random, probes: make([]struct{ entry, exit *probe }, len(functions))}
	for i := range p.Sites {
		site := &p.Sites[i]
		action := &site.Actions[0]
		f := slices.IndexFunc(functions, func(f *function) bool { return f.name == action.Hook.Function })
		switch {
		case len(site.Actions) > 1 || !site.Emulated:
			panic(fmt.Sprintf("the stub should give %s emulated sites of its own", action.Hook.Function))
		case action.Verb == plan.Enter:
			k.probes[f].entry = newProbe(site, i)
		case action.Verb == plan.AfterCall:
			k.probes[f].exit = newProbe(site, i)
		}
	}
	return k
}

func newProbe(site *plan.Site, index int) *probe {
	p := &probe{Site: site, index: uint16(index), action: &site.Actions[0], fields: make([]field, len(site.Reads))}
	for _, b := range p.action.Bindings {
		p.fields[b.Read] = fields[p.action.Hook.Exprs[b.Slot]]
	}
	return p
}

func (k *kernel) inPlace(group bpf.Group, now bpf.Ktime) bool { return now < k.inPlaceUntil[group] }

// run is the BPF program.
func (k *kernel) run(p *probe, h *hit) {
	k.counts.Hits[p.Group()][0]++
	if !k.gate.Opens(p.Group()) {
		return
	}
	length := (p.Bytes + 7) &^ 7
	room := k.ringBytes
	if p.Tier > cycle.TierCycle {
		room -= k.ringBytes / 8
	}
	if k.filled+length > room || k.happens(k.hitLosses) {
		k.lose(p)
		return
	}
	if p.Tier > cycle.TierCycle && k.wakeAt != 0 {
		k.wakeIfDue()
	}

	start := len(k.ring) + 8
	k.ring = slices.Grow(k.ring, 8+length)[:start+length]
	binary.LittleEndian.PutUint64(k.ring[start-8:], uint64(length))
	k.write(k.ring[start:], p, h)
	k.filled += length
	k.written++
}

func (k *kernel) happens(probability float64) bool {
	return probability > 0 && k.random.Float64() < probability
}

func (k *kernel) lose(p *probe) {
	k.counts.Lost++
	hook := p.action.Hook
	switch {
	case hook.Root && p.action.Verb == plan.Enter:
		k.counts.LostStarts++
	case hook.Root:
		k.counts.LostEnds++
		if !k.gate.Armed(cycle.TierCycle) {
			k.counts.LostStarts++
		}
	}
}

func (k *kernel) hitsBelowRoot() uint64 {
	return k.counts.Hits[cycle.TierObject][0] + k.counts.Hits[cycle.TierNode][0]
}

func (k *kernel) wakeIfDue() {
	if k.filled >= k.ringBytes/4 || k.hitsBelowRoot() >= k.wakeAt {
		k.wakeAt, k.woken = 0, true
	}
}

func (k *kernel) write(record []byte, p *probe, h *hit) {
	header := bpf.Header(record)
	*header = bpf.ProbeHeader{
		Time: uint64(h.by.now), G: h.by.g, Depth: uint32(1000 + 64*h.by.depth - p.action.Depth), Site: p.index,
		Lost: uint32(k.counts.Lost), LostStarts: uint32(k.counts.LostStarts),
	}
	k.gate.Stamp(header)
	if p.action.Verb == plan.Enter {
		header.Goid = h.by.id
	}
	for i := range p.fields {
		f, read := &p.fields[i], &p.Reads[i]
		var word uint64
		switch {
		case f.ofResult && h.outcome == nil:
			header.Nil |= 1 << i
		case k.faults(f, read, h):
			header.Faults |= 1 << i
			word = junk
		case f.text != nil:
			text := f.text(h)
			word = uint64(len(text))
			copy(record[read.At+8:][:read.Capacity], text)
		default:
			word = f.number(h)
		}
		binary.LittleEndian.PutUint64(record[read.At:], word)
	}
}

// faults decides whether a read meets memory that is not resident. A register is always there.
func (k *kernel) faults(f *field, read *plan.Read, h *hit) bool {
	if f.text == nil {
		return read.Hops > 0 && k.happens(k.numberFaults)
	}
	text := f.text(h)
	return text != "" && (text == k.swappedOut || k.happens(k.textFaults))
}

// drain passes each unread record to handle, empties the ring, and returns the number of records.
func (k *kernel) drain(handle func([]byte)) (records int) {
	for rest := k.ring; len(rest) > 0; records++ {
		end := 8 + binary.LittleEndian.Uint64(rest)
		handle(rest[8:end])
		rest = rest[end:]
	}
	k.ring, k.filled = k.ring[:0], 0
	return records
}
