package tracer

import (
	"cmp"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/plan"
)

const noRegister = uint8(bpf.ProbeConstantNO_REGISTER)

// encodeSite turns a site's reads into the steps that the BPF program takes.
func encodeSite(s *plan.Site) *bpf.ProbeSite {
	out := &bpf.ProbeSite{Bytes: uint16(s.Bytes), Group: uint8(s.Group()), Flags: uint8(siteFlags(s))}
	for i, r := range s.Reads {
		encodeRead(out, r, 1<<i)
	}
	return out
}

// encodeRead appends the steps of one read, which has the given bit in a record's header.
func encodeRead(site *bpf.ProbeSite, r plan.Read, bit uint16) {
	const wordBytes, stringBytes = 8, 16
	last := &site.Step[0]
	addStep := func(at int, reg uint8) {
		last = &site.Step[site.Steps]
		last.At = uint16(at)
		last.Reg = reg
		last.Read = bit
		site.Steps++
	}
	if r.Capacity > 0 && r.Hops == 0 {
		addStep(r.At+wordBytes, uint8(r.LenReg))
	}
	addStep(r.At, uint8(r.Reg))
	for hop, offset := range r.Path[:r.Hops] {
		if hop > 0 {
			addStep(r.At, noRegister)
		}
		last.Load = wordBytes
		last.Offset = offset
	}
	if r.Hops > 0 {
		last.Load = uint8(cmp.Or(r.Size, stringBytes))
	}
	last.Text = uint16(r.Capacity)
}

func siteFlags(s *plan.Site) (flags bpf.ProbeSiteFlags) {
	if !s.Emulated {
		flags |= bpf.ProbeSiteFlagsSITE_STEPPED
	}
	if s.StackCheck {
		flags |= bpf.ProbeSiteFlagsSITE_STACK_CHECK
	}
	for _, a := range s.Actions {
		if a.Verb == plan.Enter {
			flags |= bpf.ProbeSiteFlagsSITE_ENTERS
		}
		switch {
		case !a.Hook.Root, a.Verb == plan.Retry:
		case a.Verb == plan.Enter:
			flags |= bpf.ProbeSiteFlagsSITE_STARTS_CYCLE
		default:
			flags |= bpf.ProbeSiteFlagsSITE_ENDS_CYCLE
		}
	}
	return flags
}
