package tracer

import (
	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// encodeSite turns a site's reads into the steps that the BPF program takes.
func encodeSite(s *plan.Site) *bpf.ProbeSite {
	out := &bpf.ProbeSite{Bytes: uint16(s.Bytes), Tier: uint8(s.Tier), Flags: uint8(siteFlags(s))}
	for i, r := range s.Reads {
		add := func(op bpf.ProbeOp, at, size int, offset int32) {
			step := &out.Step[out.Steps]
			step.Op, step.At, step.Size, step.Offset, step.Read = uint8(op), uint16(at), uint8(size), offset, 1<<i
			out.Steps++
		}
		add(bpf.ProbeOpOP_REGISTER, r.At, int(r.Reg), 0)
		for hop, offset := range r.Path[:r.Hops] {
			size := 8
			if last := hop == r.Hops-1; last && r.Capacity > 0 {
				size = 16
			} else if last {
				size = r.Size
			}
			add(bpf.ProbeOpOP_LOAD, r.At, size, offset)
		}
		if r.Capacity > 0 {
			if r.Hops == 0 {
				add(bpf.ProbeOpOP_REGISTER, r.At+8, int(r.LenReg), 0)
			}
			add(bpf.ProbeOpOP_TEXT, r.At, r.Capacity, 0)
		}
	}
	return out
}

func siteFlags(s *plan.Site) (flags bpf.ProbeSiteFlags) {
	if !s.Emulated {
		flags |= bpf.ProbeSiteFlagsSITE_STEPPED
	}
	for _, a := range s.Actions {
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
