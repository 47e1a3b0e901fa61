package decode

import (
	"cmp"
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// An Open is a cycle that is under way.
type Open struct {
	Number uint64
	Start  bpf.Ktime
	// G is the address of its goroutine's g.
	G    uint64
	GoID GoID
}

func (d *draft) open() Open { return Open{d.number, d.frames[0].start, d.g, d.goid} }

func (dec *Decoder) oldest() *draft {
	if i := slices.IndexFunc(dec.open, func(d *draft) bool { return !d.resting() }); i >= 0 {
		return dec.open[i]
	}
	return nil
}

// Oldest returns the cycle that has been under way for longest, if there is one.
func (dec *Decoder) Oldest() (Open, bool) {
	if d := dec.oldest(); d != nil {
		return d.open(), true
	}
	return Open{}, false
}

// Latest returns the cycle that began last, whether it has ended or not.
func (dec *Decoder) Latest() Open { return dec.latest }

// Stuck returns the spans that are open in the oldest cycle. With no such cycle it
// returns one that began unseen, some time before since.
func (dec *Decoder) Stuck(now, since bpf.Ktime) *cycle.Stuck {
	root := dec.plan.Hooks[0]
	frames, s := []frame{{scope: scope{hook: root, start: since}}}, &cycle.Stuck{TraceID: traceID(^dec.opts.Seed, uint64(since))}
	if d := dec.oldest(); d != nil {
		frames, s.Number, s.TraceID = d.frames, new(d.number), traceID(dec.opts.Seed, d.number)
	}
	start, below := frames[0].start, []*cycle.Span{}
	for i := len(frames) - 1; i >= 0; i-- {
		if f := &frames[i]; f.hook.Shape != profile.Note {
			below = []*cycle.Span{{
				Tags:     cycle.Tags{Level: f.hook.Level, Phase: f.hook.Phase, Name: own(cmp.Or(f.text(f.hook.Name), f.noteName))},
				Function: f.hook.Function, Offset: f.start.Sub(start), Duration: max(now.Sub(f.start), 0), Count: 1, Ended: cycle.StillOpen, Children: below,
			}}
		}
	}
	s.Start, s.Age, s.Root = cycle.Time{Time: dec.opts.Wall(start)}, below[0].Duration, below[0]
	return s
}
