package decode

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// shownReasons is how many reasons an info names; its children have the rest.
const shownReasons = 4

type reason struct {
	info  string
	nodes int64
}

// explainTrials words why the nodes refused a request.
func (d *draft) explainTrials(f *frame) string {
	if len(d.text) > maxText {
		d.damaged = true
		return cycle.Cut
	}
	var room [maxReasons + 2]reason
	reasons, seen := d.refusals(f, room[:0])
	whole := f.whole >= d.dec.needs.trials
	if rest := f.offer.count - f.trials; whole && f.offer.by != nil && f.offer.by.Rest != "" && rest > 0 {
		reasons, seen = append(reasons, reason{f.offer.by.Rest, rest}), seen+rest
	}
	fresh := seen > 0
	if !whole {
		reasons, seen = d.dec.memos.blend(f, reasons, seen)
	}
	slices.SortStableFunc(reasons, func(a, b reason) int { return cmp.Compare(b.nodes, a.nodes) })
	if fresh {
		d.dec.memos.store(f, reasons, seen)
	} else if !whole && f.offer.count > 0 && d.dec.memos.recall(f, memoFresh) == nil {
		d.dec.unexplained = f.start
	}

	start := len(d.text)
	switch {
	case !fresh && f.offer.by != nil && f.offer.count == 0:
		return "there are no nodes"
	case !whole:
		d.writeSampled(f, reasons, seen)
	case len(reasons) == 0:
	case len(reasons) > 1:
		d.writeList(reasons, func(r reason) { d.write("", r.nodes, " × ") })
	case seen == 1:
		return reasons[0].info
	default:
		if before, after, ok := strings.Cut(d.dec.plan.Profile.Reasons[reasons[0].info], "{n}"); ok {
			d.write(before, seen, after)
		} else {
			d.write("on all ", seen, " nodes: ")
			d.text = append(d.text, reasons[0].info...)
		}
	}
	return d.textFrom(start)
}

// refusals sums the failed trials among a frame's children by their info.
func (d *draft) refusals(f *frame, reasons []reason) (_ []reason, total int64) {
	for c := f.children.first; c != none; c = d.nodes[c].next {
		n := &d.nodes[c]
		if !n.hook.Trial || !n.failed {
			continue
		}
		reasons, total = addReason(reasons, cmp.Or(n.info, "refused"), n.count), total+n.count
	}
	return reasons, total
}

func addReason(reasons []reason, info string, nodes int64) []reason {
	i := slices.IndexFunc(reasons, func(r reason) bool { return r.info == info })
	switch {
	case i >= 0:
		reasons[i].nodes += nodes
		return reasons
	case len(reasons) >= maxReasons && info != otherReason:
		return addReason(reasons, otherReason, nodes)
	default:
		return append(reasons, reason{info, nodes})
	}
}

// writeSampled words a walk of which a part was seen, or none.
func (d *draft) writeSampled(f *frame, reasons []reason, seen int64) {
	if f.offer.by != nil {
		d.write("refused by all ", f.offer.count, " nodes")
	} else {
		d.text = append(d.text, "refused"...)
	}
	if seen > 0 {
		d.text = append(d.text, cycle.Sampled...)
		d.writeShares(reasons, seen)
	}
}

func (d *draft) writeShares(reasons []reason, seen int64) {
	d.writeList(reasons, func(r reason) {
		// Only all is 100%, and only none is 0%.
		if percent := r.nodes * 100 / seen; percent == 0 {
			d.text = append(d.text, "<1"...)
		} else {
			d.text = strconv.AppendInt(d.text, percent, 10)
		}
		d.text = append(d.text, "% "...)
	})
}

func (d *draft) writeList(reasons []reason, amount func(reason)) {
	for i, r := range reasons {
		if i > 0 {
			d.text = append(d.text, "; "...)
		}
		if i == shownReasons {
			d.text = append(d.text, cycle.Cut...)
			return
		}
		amount(r)
		d.text = append(d.text, r.info...)
	}
}

func (d *draft) write(before string, n int64, after string) {
	d.text = append(cycle.AppendGrouped(append(d.text, before...), n), after...)
}

// explainRest says how many of the children that a span had lined up were never
// its turn.
func (d *draft) explainRest(f *frame) string {
	by, rest := f.offer.by, f.offer.count-f.candidates
	if by == nil || by == f.hook || by.Rest == "" || by.Shape == profile.Note || rest <= 0 || f.whole < by.Tier || len(d.text) > maxText {
		return ""
	}
	start := len(d.text)
	d.write("", rest, " ")
	d.text = append(d.text, by.Rest...)
	return d.textFrom(start)
}
