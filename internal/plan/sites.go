package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// A siteTable gathers probes by address, so that one trap serves them all.
type siteTable map[insn.Addr]Site

// add takes all of the probes or, if one does not fit, none.
func (t siteTable) add(probes []probe) error {
	changed := siteTable{}
	for _, p := range probes {
		s, ok := changed[p.at.Addr]
		if !ok {
			s, ok = t[p.at.Addr]
		}
		if !ok {
			s = Site{
				Addr: p.at.Addr, Tier: p.hook.Tier, Bytes: HeaderBytes,
				Emulated: p.at.Emulated, StackCheck: p.at.StackCheck,
			}
		}
		s.addProbe(p)
		if len(s.Reads) > MaxReads || s.Bytes > MaxRecord {
			return fmt.Errorf("its probe at %#x would read more than %d values or %d bytes",
				s.Addr, MaxReads, MaxRecord)
		}
		changed[s.Addr] = s
	}
	maps.Copy(t, changed)
	return nil
}

func (s *Site) addProbe(p probe) {
	s.Tier = min(s.Tier, p.hook.Tier)
	a := Action{Verb: p.verb, Hook: p.hook, Depth: int32(p.depth)}
	for _, slot := range slices.Sorted(maps.Keys(p.reads)) {
		a.Bindings = append(a.Bindings, SlotRead{slot, s.AddRead(p.reads[slot])})
	}
	if p.callers != nil {
		address := Read{Reg: p.arch.Link, Size: 8}
		if p.arch.CallPush > 0 {
			address = Read{Reg: p.arch.SP, Hops: 1, Size: 8}
		}
		pc := Read{Reg: p.arch.PC, Size: 8}
		a.Caller = &CallerCheck{Return: s.AddRead(address), PC: s.AddRead(pc), Exhaustive: p.exhaustive}
		for _, c := range p.callers {
			a.Caller.Distances = append(a.Caller.Distances, int64(c.inst().End()-s.Addr))
		}
	}
	s.Actions = append(slices.Clip(s.Actions), a)
}

// AddRead gives a read its place in the site's record, unless it has one, and
// returns its index.
func (s *Site) AddRead(r Read) int {
	for i, have := range s.Reads {
		have.At = 0
		if have == r {
			return i
		}
	}
	r.At = s.Bytes
	s.Bytes += 8 + r.Capacity
	s.Reads = append(slices.Clip(s.Reads), r)
	return len(s.Reads) - 1
}

// sorted returns the sites by address. At each, inner calls return first.
func (t siteTable) sorted() []Site {
	sites := slices.SortedFunc(maps.Values(t), func(a, b Site) int { return cmp.Compare(a.Addr, b.Addr) })
	for _, s := range sites {
		slices.SortStableFunc(s.Actions, func(a, b Action) int {
			return cmp.Or(cmp.Compare(a.Verb, b.Verb), cmp.Compare(b.Depth, a.Depth))
		})
	}
	return sites
}
